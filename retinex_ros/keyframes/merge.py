"""Burst merge: averaging a frame with its aligned neighbours where they differ by no more than noise."""

from collections.abc import Sequence

import cv2
import numpy as np

from retinex_ros.image import Array, Frame, to_grey
from retinex_ros.keyframes.alignment import aligned
from retinex_ros.keyframes.levels import READ_NOISE_LEVEL, as_levels, blurred, downsample_by_2, downsample_to

# A neighbour counts fully while its squared difference is under the first multiple of the noise's, and not at all
# over the second.
TRUSTED, REJECTED = 1.8, 3.5
# Noise is measured apart in this many bands of brightness, as this percentile of the differences in each.
BANDS, NOISE_PERCENTILE = 6, 40
# If the whole view has changed, its differences are no measure of noise. So noise is held to these multiples: the
# fine to the frame's own grain, and the coarse to the fine. White noise gives 0.7 and 2.
FINE_OVER_GRAIN, COARSE_OVER_FINE = 2.5, 4.0
# Noise rises about as the light does. A band with this many times the usual share is full of something that moved.
MAX_NOISE_RATIO = 3.0
# Squared levels, under what rounding to 12 bits leaves.
MIN_NOISE = 1e-4
# A change of exposure up to this ratio is undone. The camera's tone curve is unknown, so a larger one is left to be
# rejected.
EXPOSURE_CHANGE = 1.15
# The merge of 8-bit frames keeps 12 bits. The rest would only be noise that PNG cannot compress, and with them clear,
# no reader takes a dark keyframe for a sensor with fewer bits.
TWELVE_BIT_STEP = 16


def light_cells(levels: Array) -> Array:
    return cv2.resize(downsample_to(to_grey(levels), 64), (8, 8), interpolation=cv2.INTER_AREA) + 0.1


def exposure_ratio(cells: Array, other: Array) -> float:
    """The median, so that something bright that passes through does not count."""
    return float(np.clip(np.median(cells / other), 1 / EXPOSURE_CHANGE, EXPOSURE_CHANGE))


def energies(difference: Array) -> list[Array]:
    """Mean squares nearby, at half size: a fine one in grey for misalignment, a coarse one for faint moving things."""
    fine = downsample_by_2(difference)
    coarse = np.square(downsample_by_2(fine))
    coarse = 4 * cv2.blur(cv2.transform(coarse, np.full((1, 3), 1 / 3)) if coarse.ndim == 3 else coarse, (3, 3))
    return [cv2.blur(np.square(to_grey(fine)), (5, 5)), cv2.resize(coarse, fine.shape[1::-1])]


class NoiseModel:
    """How much two frames differ by noise alone, at each place of the reference."""

    def __init__(self, levels: Array) -> None:
        grey = to_grey(levels)
        self._brightness = blurred(downsample_by_2(grey), 2)
        self._stride = max(round((self._brightness.size / 10_000) ** 0.5), 1)
        samples = self._sampled(self._brightness)
        self._bands = np.array_split(np.argsort(samples), BANDS)
        self._centres = [samples[band].mean() for band in self._bands]
        self._grain = self._by_band(cv2.blur(downsample_by_2(np.square(grey - blurred(grey, 0.7))), (3, 3)))

    def _sampled(self, plane: Array) -> Array:
        return plane[:: self._stride, :: self._stride].ravel()

    def _by_band(self, plane: Array) -> Array:
        samples = self._sampled(plane)
        return np.array([np.percentile(samples[band], NOISE_PERCENTILE) for band in self._bands])

    def expected(self, fine_energy: Array, coarse_energy: Array) -> list[Array]:
        fine = np.minimum(self._by_band(fine_energy), FINE_OVER_GRAIN * self._grain)
        coarse = np.minimum(self._by_band(coarse_energy), COARSE_OVER_FINE * fine)
        light = np.add(self._centres, READ_NOISE_LEVEL)
        index = cv2.convertScaleAbs(self._brightness)
        limited = (np.minimum(noise, MAX_NOISE_RATIO * np.median(noise / light) * light) for noise in (fine, coarse))
        tables = (np.interp(np.arange(256), self._centres, noise) for noise in limited)
        return [cv2.LUT(index, (table + MIN_NOISE).astype(np.float32)) for table in tables]


def merge(reference: Frame, neighbours: Sequence[Frame]) -> Frame:
    """Return uint16, lined up with the reference. Where everything has moved, it is the reference alone."""
    levels = as_levels(reference)
    noise, cells = NoiseModel(levels), light_cells(levels)
    change, count = np.zeros_like(levels), np.ones(levels.shape[:2], np.float32)
    for warped, in_view in aligned(reference, neighbours):
        difference = cv2.addWeighted(warped, exposure_ratio(cells, light_cells(warped)), levels, -1, 0)
        found = energies(difference)
        excess = np.maximum(*(energy / usual for energy, usual in zip(found, noise.expected(*found), strict=True)))
        weight = cv2.resize(np.clip((REJECTED - excess) / (REJECTED - TRUSTED), 0, 1), count.shape[::-1]) * in_view
        cv2.accumulateProduct(difference, to_channels(weight, levels), change)
        count += weight
    step = TWELVE_BIT_STEP if reference.dtype == np.uint8 else 1
    merged = np.clip(levels + change / to_channels(count, levels), 0, 255) * np.float32(65535 // step / 255)
    return np.asarray(np.rint(merged), np.uint16) * np.uint16(step)


def to_channels(plane: Array, like: Array) -> Array:
    return cv2.merge([plane] * 3) if like.ndim == 3 else plane
