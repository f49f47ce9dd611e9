"""A seeded drive down a mine tunnel, rendered fast enough to play as a camera."""

from typing import NamedTuple

import cv2
import numpy as np

from retinex_ros.image import Array
from retinex_ros.simulation import scenery
from retinex_ros.simulation.scenery import PERIOD, SPRITE_SCALE, SPRITE_SIDE, TEXTURE_COLUMNS, TEXTURE_ROWS

SPEED = 0.8
FOCAL_LENGTH = 0.62  # in frame widths
CENTRE = np.array([0.52, 0.54])  # in widths and heights
NEAREST, FARTHEST = 0.8, 100.0
# The lamp's light has halved at this distance, in the camera's tone curve.
LAMP_REACH = 2.3
LAMP_LEVEL = 1.15
SHOT_NOISE, READ_NOISE = 0.07, 0.7
# Each step of distance takes the rock from a more blurred copy, or it would shimmer.
BLURS = (0.6, 1.2, 2.5, 5.0)
BLUR_DISTANCES = (3.5, 5.5, 9.0)
# Larger frames are drawn at this width and enlarged, which leaves a two-core computer time to enhance 720p.
MAX_RENDER_SIDE = 640
NOISE_SHIFTS = 4096
# The darkness of the demo and the benchmarks.
NOISY = 5.0


class RenderedFrame(NamedTuple):
    """bgr8: what the camera sees by its headlamp, and the same view evenly lit and free of noise."""

    dark: Array
    truth: Array


def falloff(distance: Array | float, reflectivity: float = 1) -> Array:
    """The lamp's light that returns from a distance, out of 255."""
    return np.asarray(255 * np.minimum(reflectivity / (1 + np.square(distance / LAMP_REACH)), 1), np.uint8)


class Tunnel:
    def __init__(self, *, width: int = 640, height: int = 480, seed: int = 0, darkness: float = 0) -> None:
        """`darkness` is in stops of lamp light. The camera's gain makes up for some of it, and raises the noise."""
        self._size = (width, height)
        self._seed = seed
        focal = FOCAL_LENGTH * width
        centre_x, centre_y = CENTRE * (width, height)
        self.camera_matrix = np.array([[focal, 0, centre_x], [0, focal, centre_y], [0, 0, 1]])
        render_scale = min(MAX_RENDER_SIDE / max(width, height), 1)
        width, height = max(round(width * render_scale), 1), max(round(height * render_scale), 1)
        rng = np.random.default_rng(seed)
        colour, self._relief = scenery.surface(rng)
        self._rock = np.hstack([cv2.GaussianBlur(colour, (0, 0), blur) for blur in BLURS])
        self._objects = scenery.scene_objects(rng)

        self._focal, self._centre = FOCAL_LENGTH * width, CENTRE * (width, height)
        rows, columns = np.mgrid[:height, :width].astype(np.float32)
        x, y = (columns - self._centre[0]) / self._focal, (rows - self._centre[1]) / self._focal
        # Where each pixel's ray meets an arch with a flat floor.
        arch = ((x / scenery.HALF_WIDTH) ** 4 + (np.minimum(y, 0) / scenery.ROOF) ** 4) ** 0.25
        self._depth = (1 / np.maximum(np.maximum(arch, y / scenery.FLOOR), 1 / FARTHEST)).astype(np.float32)
        self._column = scenery.texture_column(x, y).astype(np.float32)
        blur_level = np.digitize(self._depth, BLUR_DISTANCES)
        self._rock_column = self._column + (TEXTURE_COLUMNS * blur_level).astype(np.float32)
        self._wall_light = falloff(self._depth)
        beam = 0.12 + 0.88 * np.exp(-((x + 0.25) ** 2 + (y - 0.22) ** 2) / 0.3)
        self._beam = (LAMP_LEVEL / 255 * 2 ** (-darkness / 4) * beam).astype(np.float32)
        self._noise = rng.standard_normal(3 * (self._size[0] * self._size[1] + NOISE_SHIFTS), np.float32)
        self._noise_level = np.sqrt(2**darkness * (SHOT_NOISE * np.arange(256) + READ_NOISE**2)).astype(np.float32)

    def view(self, seconds: float) -> RenderedFrame:
        travelled = SPEED * seconds % PERIOD
        truth, light = self._walls(travelled), self._wall_light.copy()
        placed = [((item.place - travelled) % PERIOD, item) for item in self._objects]
        for distance, item in sorted(placed, key=lambda entry: -entry[0]):
            if distance > NEAREST:
                self._draw_object(item, distance, truth, light)
        lamp = cv2.cvtColor(light * self._beam, cv2.COLOR_GRAY2BGR)
        dark = cv2.multiply(truth, lamp, dtype=cv2.CV_8U)
        if dark.shape[1::-1] != self._size:
            dark, truth = cv2.resize(dark, self._size), cv2.resize(truth, self._size)
        return RenderedFrame(self._with_noise(dark, seconds), truth)

    def there_and_back(self, frames: int = 10) -> list[Array]:
        """Some dark frames at 30 Hz, then the same backwards: a moving stream that can be played in a loop."""
        forwards = [self.view(index / 30).dark for index in range(frames)]
        return forwards + forwards[-2:0:-1]

    def _walls(self, travelled: float) -> Array:
        def look_up(texture: Array, column: Array, depth: Array) -> Array:
            row = (depth + travelled) * (TEXTURE_ROWS / PERIOD)
            return cv2.remap(texture, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

        # Moving each ray's end by the relief there makes the rock bulge as it passes.
        return look_up(self._rock, self._rock_column, self._depth * look_up(self._relief, self._column, self._depth))

    def _draw_object(self, item: scenery.SceneObject, distance: float, truth: Array, light: Array) -> None:
        scale = self._focal / distance / SPRITE_SCALE
        origin = self._centre - scale * SPRITE_SIDE / 2
        start = np.maximum(origin + scale * np.array(item.bounds[:2]), 0).astype(int)
        end = np.minimum(origin + scale * np.array(item.bounds[2:]) + 1, truth.shape[1::-1]).astype(int)
        if (end <= start).any():
            return
        area = np.s_[start[1] : end[1], start[0] : end[0]]
        transform = np.column_stack([scale * np.eye(2), origin - start])
        drawn = cv2.warpAffine(item.sprite, transform, (end - start).tolist())
        covered = (drawn[..., 3] > 127).view(np.uint8)
        cv2.copyTo(cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR), covered, truth[area])
        np.copyto(light[area], falloff(distance, item.reflectivity), where=covered.view(bool))

    def _with_noise(self, clean: Array, seconds: float) -> Array:
        """Drawing a frame of noise takes longer than rendering it, so each frame slides over one long draw."""
        shift = np.random.default_rng([self._seed, round(seconds * 1000)]).integers(3 * NOISE_SHIFTS)
        noise = self._noise[shift : shift + clean.size].reshape(clean.shape) * cv2.LUT(clean, self._noise_level)
        return cv2.add(clean, noise, dtype=cv2.CV_8U)
