"""How much of a frame is scene and how much is noise, and the gain that this allows."""

from typing import NamedTuple

import cv2
import numpy as np

from retinex_ros.live.frames import Frame

GRID = (96, 64)
# Demosaicing and JPEG spread noise over about this many pixels, while a scene still resembles itself there.
NEIGHBOUR = 4
# Pure noise measures 0, give or take 0.013. Of LOL's dark training photographs, 99 in 100 measure above 0.39.
ONLY_NOISE, CLEAR_SCENE = 0.04, 0.2
GAIN_FOR_NOISE, GAIN_FOR_SCENE = 3.0, 48.0
# A smaller change in the share may be the measurement's own error, which would make the gain flicker.
REAL_CHANGE = 0.1
# Mean levels, out of 255.
BLACK, DIM = 1.0, 32.0


class Signal(NamedTuple):
    level: float
    # The share of the frame's variance that is scene: the correlation of pixels with their neighbours.
    share: float

    @classmethod
    def of(cls, frame: Frame) -> "Signal":
        here: Frame
        there: Frame
        here, there = (
            cv2.resize(part, GRID, interpolation=cv2.INTER_NEAREST).astype(np.float32)
            for part in (frame[:-NEIGHBOUR, :-NEIGHBOUR], frame[NEIGHBOUR:, NEIGHBOUR:])
        )
        if here.ndim == 3:
            here, there = (cv2.transform(part, np.full((1, 3), 1 / 3)) for part in (here, there))
        (level, spread), (other_level, other_spread) = (
            np.ravel(cv2.meanStdDev(part)).tolist() for part in (here, there)
        )
        covariance = float(np.vdot(here - level, there - other_level)) / here.size
        share = covariance / (spread * other_spread) if min(spread, other_spread) > 1e-3 else 1.0
        return cls(level * 255 / np.iinfo(frame.dtype).max, share)

    def after(self, earlier: "Signal", adaptation: float) -> "Signal":
        if abs(self.share - earlier.share) > REAL_CHANGE:
            return self
        return self._replace(share=earlier.share + adaptation * (self.share - earlier.share))

    @property
    def gain_cap(self) -> float:
        clarity = max(self.share - ONLY_NOISE, 0) / (CLEAR_SCENE - ONLY_NOISE)
        return float(GAIN_FOR_NOISE * (GAIN_FOR_SCENE / GAIN_FOR_NOISE) ** clarity)

    @property
    def too_dark(self) -> bool:
        return self.level < BLACK or (self.level < DIM and self.share < CLEAR_SCENE)
