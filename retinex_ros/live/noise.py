"""How much of a frame is scene and how much is noise, and the gain that this allows."""

from typing import NamedTuple

import cv2
import numpy as np

from retinex_ros.image import Frame

GRID = (96, 64)
# Demosaicing and JPEG spread noise over about this many pixels, while a scene still resembles itself there.
NEIGHBOUR_OFFSET = 4
# Pure noise measures 0, give or take 0.013. Of LOL's dark training photographs, 99 in 100 measure above 0.39.
ONLY_NOISE, CLEAR_SCENE = 0.04, 0.2
GAIN_FOR_NOISE, GAIN_FOR_SCENE = 3.0, 48.0
# A smaller change in the correlation may be the measurement's own error, which would make the gain flicker.
SIGNIFICANT_CHANGE = 0.1
# Mean levels, out of 255.
BLACK, DIM = 1.0, 32.0


def sample_grey(frame: Frame) -> Frame:
    samples = cv2.resize(frame, GRID, interpolation=cv2.INTER_NEAREST).astype(np.float32)
    return cv2.transform(samples, np.full((1, 3), 1 / 3)) if samples.ndim == 3 else samples


class SignalEstimate(NamedTuple):
    level: float
    # The share of the frame's variance that is scene: the correlation of pixels with their neighbours.
    correlation: float

    @classmethod
    def of(cls, frame: Frame) -> "SignalEstimate":
        here = sample_grey(frame[:-NEIGHBOUR_OFFSET, :-NEIGHBOUR_OFFSET])
        there = sample_grey(frame[NEIGHBOUR_OFFSET:, NEIGHBOUR_OFFSET:])
        mean, deviation = np.ravel(cv2.meanStdDev(here)).tolist()
        other_mean, other_deviation = np.ravel(cv2.meanStdDev(there)).tolist()
        covariance = float(np.vdot(here - mean, there - other_mean)) / here.size
        is_flat = min(deviation, other_deviation) <= 1e-3
        correlation = 1.0 if is_flat else covariance / (deviation * other_deviation)
        return cls(mean * 255 / np.iinfo(frame.dtype).max, correlation)

    def smoothed(self, earlier: "SignalEstimate", adaptation: float) -> "SignalEstimate":
        if abs(self.correlation - earlier.correlation) > SIGNIFICANT_CHANGE:
            return self
        return self._replace(correlation=earlier.correlation + adaptation * (self.correlation - earlier.correlation))

    @property
    def gain_cap(self) -> float:
        clarity = max(self.correlation - ONLY_NOISE, 0) / (CLEAR_SCENE - ONLY_NOISE)
        return float(GAIN_FOR_NOISE * (GAIN_FOR_SCENE / GAIN_FOR_NOISE) ** clarity)

    @property
    def too_dark(self) -> bool:
        return self.level < BLACK or (self.level < DIM and self.correlation < CLEAR_SCENE)
