"""Random uneven light: masks that are 1 where the lit exposure shows and 0 where the dark one does."""

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

ROWS, COLUMNS = 52, 76
_Y, _X = (np.mgrid[:ROWS, :COLUMNS] / ROWS).astype(np.float32)


def ellipse(rng: np.random.Generator, centre: NDArray[np.float64], *, radius: float, stretch: float) -> Plane:
    """The squared distance from a centre (x, y), in radii, stretched at a random angle. Lengths are in heights."""
    x, y, angle = _X - centre[0], _Y - centre[1], rng.uniform(0, np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return np.asarray(((along / stretch) ** 2 + across**2) / radius**2, np.float32)


def beam(rng: np.random.Generator) -> Plane:
    """An ellipse, from a soft glow with a long tail to a hard-edged spot."""
    centre = rng.uniform(0, 1, 2) * (COLUMNS / ROWS, 1)
    squared = ellipse(rng, centre, radius=rng.uniform(0.12, 0.7), stretch=rng.uniform(1, 1.8))
    falloff = 1 / (1 + squared) ** 2 if rng.random() < 0.3 else np.exp(-(squared ** (2 ** rng.uniform(-0.5, 1.5))))
    return np.asarray(falloff, np.float32)


def headlamp(rng: np.random.Generator) -> Plane:
    """One soft, nearly round beam that points into the view, as a robot's own lamp does."""
    centre = rng.uniform(0.1, 0.9, 2) * (COLUMNS / ROWS, 1)
    squared = ellipse(rng, centre, radius=rng.uniform(0.15, 0.55), stretch=rng.uniform(1, 1.3))
    return np.asarray(np.exp(-(squared ** (2 ** rng.uniform(-0.3, 0.4)))), np.float32)


def patches(rng: np.random.Generator) -> Plane:
    """Irregular lit areas, whose edges range from gradual to as sharp as a rock in front of a passage."""
    field = cv2.resize(rng.normal(size=rng.integers(2, 6, 2)), (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)
    return np.asarray(0.5 + 0.5 * np.tanh(field * 2 ** rng.uniform(0, 5)), np.float32)


def glare(rng: np.random.Generator) -> Plane:
    """A lamp that faces the camera: a white core in a wide halo."""
    centre = rng.uniform(0, 1, 2) * (COLUMNS / ROWS, 1)
    squared = ellipse(rng, centre, radius=rng.uniform(0.015, 0.08), stretch=rng.uniform(1, 2))
    return np.asarray(np.minimum(2 / (1 + squared) ** 1.5, 1), np.float32)


def uneven_light(rng: np.random.Generator) -> Plane:
    kind = rng.choice(["headlamp", "lamps", "passage", "patches"], p=[0.58, 0.22, 0.12, 0.08])
    if kind == "headlamp":
        return headlamp(rng)
    if kind == "lamps":
        mask = np.max([beam(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))], axis=0)
    else:
        mask = (1 - beam(rng)) ** 2 if kind == "passage" else patches(rng)
    return np.asarray(mask * min(rng.uniform(0.6, 1.4), 1), np.float32)
