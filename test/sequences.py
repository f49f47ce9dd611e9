"""Moving, noisy frames with a known truth."""

import cv2
import numpy as np

from support import noise


def scene(seed=0, size=(480, 120)):
    """With detail at every scale, as real views have."""
    layers = (noise(size[1] // side + 1, size[0] // side + 1, 3, top=256, seed=seed + side) for side in (2, 5, 12, 40))
    return np.mean([cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers], axis=0)


def exposed(clean, seed, *, sigma=2.0):
    grain = np.random.default_rng(seed).normal(0, sigma, clean.shape)
    return np.clip(np.rint(clean + grain), 0, 255).astype(np.uint8)


def pan(count, *, speed=3, seed=0):
    """Clean dark frames of 160x120."""
    wide = np.clip(0.6 * (scene(seed, (160 + count * speed, 120)) - 70), 0, 255)
    return [wide[:, speed * index : speed * index + 160] for index in range(count)]


def noisy(frames, **options):
    return [exposed(frame, index, **options) for index, frame in enumerate(frames)]


def behind_dust(frame):
    """With 30% of the scene's light getting through."""
    return np.uint8(255 * (0.3 * (frame / 255) ** 2.2 + 0.2) ** (1 / 2.2))


def error(frame, truth):
    """Root mean square, in levels of 255."""
    return float(np.sqrt(np.mean((frame * (255 / np.iinfo(frame.dtype).max) - truth) ** 2)))
