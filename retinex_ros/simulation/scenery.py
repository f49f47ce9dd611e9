"""What the rendered tunnel is made of: its shape, its rock and the objects that stand in it. Lengths are metres."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retinex_ros.image import Array

# The cross-section, from a camera at the origin with y downwards.
HALF_WIDTH, ROOF, FLOOR = 1.7, -1.75, 0.85
# The tunnel repeats after this length.
PERIOD = 16.0
# The surface is a texture of rows along the tunnel and columns around it: roof at the edges, floor in the middle.
TEXTURE_ROWS, TEXTURE_COLUMNS = 1024, 1024
# Objects are sprites: flat pictures of the cross-section, in BGRA, with the camera's axis at their centre.
SPRITE_SIDE, SPRITE_SCALE = 768, 192


def texture_column(x: Array, y: Array) -> Array:
    """The texture column that lies in a direction from the axis."""
    column: Array = (np.arctan2(x, y) / (2 * np.pi) + 0.5) * (TEXTURE_COLUMNS - 1)
    return column


def fractal_noise(rng: np.random.Generator, shape: tuple[int, int], slope: float, stretch: float = 1) -> Array:
    """Noise of unit deviation that tiles. A steeper `slope` is smoother; `stretch` draws it out down the rows."""
    frequency = np.hypot(stretch * np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    spectrum = np.exp(2j * np.pi * rng.random(frequency.shape)) / (frequency + 0.006) ** slope
    noise = np.fft.irfft2(spectrum, shape).astype(np.float32)
    unit: Array = (noise - noise.mean()) / noise.std()
    return unit


def surface(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the walls' colour, and their relief as a factor on the distance from the axis."""
    shape = (TEXTURE_ROWS, TEXTURE_COLUMNS)
    # Folding smooth noise at zero gives the creases between broken faces.
    relief = 0.7 * np.abs(fractal_noise(rng, shape, 3.0)) + 0.25 * np.abs(fractal_noise(rng, shape, 2.2))
    facing = np.roll(relief, -1, 0) - np.roll(relief, 1, 0) + 0.4 * (np.roll(relief, -1, 1) - np.roll(relief, 1, 1))
    shade = (0.8 + 0.25 * np.tanh(0.8 * facing / facing.std())) * (0.62 + 0.5 * np.tanh(2 * relief))
    rust = 0.5 + 0.5 * np.tanh(fractal_noise(rng, shape, 1.8, stretch=5))[..., None]
    grain = 1 + 0.08 * fractal_noise(rng, shape, 0.9)
    colour = (shade * grain)[..., None] * ((1 - rust) * (138, 140, 142) + rust * (104, 138, 168))

    angle = (np.arange(TEXTURE_COLUMNS) / (TEXTURE_COLUMNS - 1) - 0.5) * 2 * np.pi
    across = np.where(np.abs(angle) < 1.5, FLOOR * np.abs(np.tan(angle)), np.inf)
    floor = np.clip((1.45 - across) / 0.3, 0, 1).astype(np.float32)
    gravel = 1 + 0.13 * fractal_noise(rng, shape, 0.8) + 0.08 * fractal_noise(rng, shape, 2)
    colour += floor[:, None] * (gravel[..., None] * (104, 116, 126) - colour)
    sleepers = (np.arange(TEXTURE_ROWS)[:, None] % 43 < 12) & (across < 0.62) & (gravel < 1.16)
    colour[sleepers] = grain[sleepers, None] * (58, 78, 100)
    colour[:, np.abs(across - 0.39) < 0.035] = (44, 54, 74)
    colour[:, np.abs(across - 0.41) < 0.022] = (186, 184, 180)
    return np.clip(colour, 0, 255).astype(np.uint8), 1.06 - 0.06 * (1 - floor) * relief - 0.06 * floor


@dataclass(frozen=True)
class SceneObject:
    """`place` is its distance along the tunnel. `reflectivity` is over 1 for what throws the light straight back."""

    sprite: Array
    place: float
    reflectivity: float = 1.0

    @cached_property
    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of what is drawn on the sprite."""
        left, top, width, height = cv2.boundingRect(self.sprite[..., 3].copy())
        return left, top, left + width, top + height


def draw(sprite: Array, corners: list[tuple[float, float]], colour: tuple[float, float, float]) -> None:
    points = np.rint(np.array(corners) * SPRITE_SCALE + SPRITE_SIDE / 2).astype(np.int32)
    cv2.fillPoly(sprite, [points], (*colour, 255))


def box(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def blank() -> Array:
    return np.zeros((SPRITE_SIDE, SPRITE_SIDE, 4), np.uint8)


def weathered(sprite: Array, wear: Array) -> Array:
    """Darken towards the outline, which rounds a flat shape, and add `wear`."""
    inset = cv2.distanceTransform(sprite[..., 3].copy(), cv2.DIST_L2, 3)
    sprite[..., :3] = np.clip(sprite[..., :3] * ((1 - 0.5 * np.exp(-inset / 5)) * (1 + wear))[..., None], 0, 255)
    return sprite


def timber_set(rng: np.random.Generator, grain: Array) -> Array:
    """Two leaning props under a cap."""
    props, cap, wood = blank(), blank(), (84.0, 126.0, 166.0)
    for side in (-1, 1):
        foot, head = side * rng.uniform(1.3, 1.4), side * rng.uniform(1.08, 1.18)
        draw(props, [(foot - 0.1, FLOOR), (foot + 0.1, FLOOR), (head + 0.09, -1.3), (head - 0.09, -1.3)], wood)
    tilt = rng.uniform(-0.03, 0.03)
    draw(cap, [(-1.38, -1.46 - tilt), (1.38, -1.46 + tilt), (1.38, -1.25 + tilt), (-1.38, -1.25 - tilt)], wood)
    return np.where(cap[..., 3:], weathered(cap, grain.T), weathered(props, grain))


def marker() -> Array:
    """A red and white reflective board on a post."""
    sprite = blank()
    draw(sprite, box(0.93, 0.0, 0.97, FLOOR), (40, 40, 40))
    for stripe in range(5):
        top = -0.55 + 0.11 * stripe
        colour = (235, 235, 235) if stripe % 2 else (35, 40, 220)
        draw(sprite, [(0.82, top + 0.08), (1.08, top), (1.08, top + 0.11), (0.82, top + 0.19)], colour)
    return sprite


def drum(colour: tuple[float, float, float], left: float, grain: Array) -> Array:
    sprite = blank()
    draw(sprite, box(left, 0.08, left + 0.5, FLOOR), colour)
    for hoop in (0.08, 0.32, 0.57, 0.82):
        draw(sprite, box(left - 0.01, hoop, left + 0.51, hoop + 0.025), (colour[0] / 2, colour[1] / 2, colour[2] / 2))
    x = (np.arange(SPRITE_SIDE) - SPRITE_SIDE / 2) / SPRITE_SCALE
    return weathered(sprite, 0.3 * grain - 0.5 * np.clip((x - left - 0.25) / 0.26, -1, 1) ** 2)


def scene_objects(rng: np.random.Generator) -> list[SceneObject]:
    grain = 0.14 * fractal_noise(rng, (SPRITE_SIDE, SPRITE_SIDE), 1.2, stretch=12)
    return [
        *(SceneObject(timber_set(rng, grain), place) for place in np.arange(3.0, PERIOD + 3, PERIOD / 5)),
        SceneObject(marker(), 5.6, reflectivity=4),
        SceneObject(drum((40, 190, 225), -1.25, grain), 4.6),
        SceneObject(drum((170, 95, 40), 0.72, grain), 11.0),
    ]
