"""Running a model of format 1, frozen. It keeps no pixels, and its gain is capped by a measure of the noise."""

from typing import NamedTuple

import cv2
import numpy as np

from retinex_ros.image import Frame, crop_to_shape, pad_to_multiple
from retinex_ros.inference.session import Arrays
from retinex_ros.live.model import Result, Runner, frame_inputs
from retinex_ros.live.settings import Settings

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


def inputs_of(frame: Frame, size_multiple: int, exposure: Frame, controls: list[float]) -> Arrays:
    arrays = {"exposure": exposure, "controls": np.array(controls, np.float32)}
    return frame_inputs(pad_to_multiple(frame, size_multiple)) | arrays


class Format1Stream:
    def __init__(self, model: Runner) -> None:
        self._model = model
        self._exposure = np.zeros(model.exposure_length, np.float32)
        self._signal = SignalEstimate(level=0, correlation=0)

    def process(self, frame: Frame, elapsed: float | None, settings: Settings, *, prepare: bool = False) -> Result:
        adaptation = settings.adaptation(elapsed)
        signal = SignalEstimate.of(frame).smoothed(self._signal, adaptation)
        max_gain = min(settings.max_gain, signal.gain_cap)
        controls = [settings.strength, settings.brightness, max_gain, settings.shadow_lift, adaptation]
        inputs = inputs_of(frame, self._model.size_multiple, self._exposure, controls)
        outputs = self._model.run(inputs, prepare=prepare)
        self._exposure, self._signal = outputs["next_exposure"], signal
        picture = crop_to_shape(outputs["picture"], frame.shape)
        return Result(picture, outputs["illumination"], outputs["gain"], signal.too_dark)

    def set_aside(self) -> None:
        """Its state is never on the GPU."""
