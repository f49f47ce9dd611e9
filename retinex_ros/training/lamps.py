"""Random uneven light: masks that are 1 where the lit exposure shows and 0 where the dark one does."""

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

ROWS, COLUMNS = 96, 144
_Y, _X = (np.mgrid[:ROWS, :COLUMNS] / ROWS).astype(np.float32)


def beam(rng: np.random.Generator) -> Plane:
    """An ellipse, from a soft glow with a long tail to a hard-edged spot."""
    x, y = _X - rng.uniform(0, COLUMNS / ROWS), _Y - rng.uniform(0, 1)
    angle, radius, stretch = rng.uniform(0, np.pi), rng.uniform(0.12, 0.7), rng.uniform(1, 1.8)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    squared = ((along / stretch) ** 2 + across**2) / radius**2
    falloff = 1 / (1 + squared) ** 2 if rng.random() < 0.3 else np.exp(-(squared ** (2 ** rng.uniform(-0.5, 1.5))))
    return np.asarray(falloff, np.float32)


def patches(rng: np.random.Generator) -> Plane:
    """Irregular lit areas, whose edges range from gradual to as sharp as a rock in front of a passage."""
    field = cv2.resize(rng.normal(size=rng.integers(2, 6, 2)), (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)
    return np.asarray(0.5 + 0.5 * np.tanh(field * 2 ** rng.uniform(0, 5)), np.float32)


def uneven_light(rng: np.random.Generator) -> Plane:
    kind = rng.choice(["lamps", "passage", "patches"], p=[0.55, 0.25, 0.2])
    if kind == "lamps":
        mask = np.max([beam(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))], axis=0)
    else:
        mask = (1 - beam(rng)) ** 2 if kind == "passage" else patches(rng)
    return np.asarray(mask * min(rng.uniform(0.6, 1.4), 1), np.float32)
