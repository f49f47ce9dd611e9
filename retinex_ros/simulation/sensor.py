"""A model of sensors, lenses and dust, for data augmentation. Images are float BGR, in levels 0 to 255."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Levels = NDArray[Any]


def add_sensor_noise(rng: np.random.Generator, levels: Levels) -> Levels:
    """Shot, read and row noise, from none to a poor sensor's, sometimes smeared over neighbours as demosaicing does."""
    shot, read = 0.6 * rng.random() ** 2, 3.5 * rng.random() ** 2
    noise: Levels = rng.standard_normal(levels.shape, np.float32)
    if rng.random() < 0.4:
        noise = 1.5 * cv2.GaussianBlur(noise, (3, 3), rng.uniform(0.4, 0.9))
    noise *= np.sqrt(shot * levels + read**2)
    if rng.random() < 0.2:
        noise += rng.uniform(0, 0.4) * read * rng.standard_normal((len(levels), 1, 1), np.float32)
    noisy: Levels = levels + noise
    return noisy


def add_lens_blur(rng: np.random.Generator, levels: Levels) -> Levels:
    """As a sensor with more pixels than its lens resolves sees it."""
    return cv2.GaussianBlur(levels, (0, 0), rng.uniform(0.5, 1.6))


def add_coloured_strokes(rng: np.random.Generator, levels: Levels) -> Levels:
    """With thin strokes of strong colour, as on signs and cables. Rooms have so few that they would pass for noise."""
    marked = cv2.convertScaleAbs(levels)
    for _ in range(rng.integers(2, 9)):
        colour = rng.permutation([1, rng.random() ** 2, rng.uniform(0, 0.2)]) * rng.uniform(80, 255)
        corners = rng.integers(len(levels), size=2) + rng.integers(-16, 17, (rng.integers(2, 7), 2))
        cv2.polylines(marked, [corners.astype(np.int32)], False, colour.tolist(), int(rng.integers(1, 3)), cv2.LINE_AA)
    return marked.astype(np.float32)


def re_expose(dark: Levels, lit: Levels, towards_lit: float) -> Levels:
    """Another exposure, part of the way to the lit one in stops. Plain scaling would lose the camera's tone curve."""
    exposed: Levels = (dark + 1) * ((lit + 1) / (dark + 1)) ** towards_lit - 1
    return np.clip(exposed, 0, 255)


def add_jpeg_artefacts(rng: np.random.Generator, levels: Levels) -> Levels:
    encoded = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 98))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def add_haze(images: list[Levels], dust: float) -> list[Levels]:
    """A crop and its thumbnail, behind dust that scatters the view's own light."""
    glow = 1.3 * float(images[1].mean())
    return [np.minimum(image + dust * (glow - image), 255) for image in images]


def add_glare(images: list[Levels], glares: tuple[Levels, Levels]) -> list[Levels]:
    """A crop and its thumbnail, with a lamp in view, which is white at any exposure."""
    return [image + glare * (255 - image) for image, glare in zip(images, glares, strict=True)]
