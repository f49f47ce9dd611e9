"""Frame in, enhanced frame out."""

import math
from pathlib import Path
from typing import NamedTuple

from retinex_ros.image import Frame, check_frame
from retinex_ros.live.model import Map, Model
from retinex_ros.live.noise import SignalEstimate
from retinex_ros.live.settings import Settings
from retinex_ros.shipped import shipped

# A longer gap between stamps is a seek or a restart, after which the old exposure means nothing.
MAX_GAP_S = 1.0


class Result(NamedTuple):
    picture: Frame
    illumination: Map
    gain: Map
    too_dark: bool


class Enhancer:
    """Enhances stills, and one stream. Give each camera, and each thread, an Enhancer of its own."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        path = Path(settings.model).expanduser() if settings.model else shipped("models/retinex.onnx")
        self._model = Model(path, settings)
        self._exposure = self._model.initial_exposure
        self._signal = SignalEstimate(level=0, correlation=0)
        self._last_stamp = -math.inf

    @property
    def provider(self) -> str:
        """Where the last frame really ran: "tensorrt", "cuda" or "cpu"."""
        return self._model.runtime.provider

    @property
    def fallback(self) -> str:
        """Why a GPU is not used, or not at its best. Empty if it is, or if there is none."""
        return self._model.runtime.fallback

    @property
    def building(self) -> bool:
        """Whether TensorRT is building an engine, while frames run on CUDA."""
        return self._model.runtime.building

    @property
    def checksum(self) -> str:
        """The SHA-256 that names the model."""
        return self._model.checksum

    def prepare(self, frame: Frame) -> None:
        """Wait until frames of this size and depth take the GPU's fast path, which a stream reaches by itself."""
        check_frame(frame)
        self._model.prepare(frame, self.settings.controls(adaptation=1.0))

    def enhance(self, frame: Frame, stamp: float | None = None) -> Frame:
        """Return a new uint8 array of the same shape, from a BGR or mono frame in uint8 or uint16.

        With a `stamp` in seconds, the frame continues the stream, whose exposure adapts smoothly. Without one it is
        a still, which neither depends on the stream nor disturbs it.
        """
        return self.process(frame, stamp).picture

    def process(self, frame: Frame, stamp: float | None = None) -> Result:
        """`enhance`, with what was learned about the light."""
        check_frame(frame)
        adaptation = self._adaptation(stamp)
        signal = SignalEstimate.of(frame).smoothed(self._signal, adaptation)
        controls = self.settings.controls(adaptation, signal.gain_cap)
        picture, illumination, gain, exposure = self._model.run(frame, self._exposure, controls)
        if stamp is not None:
            self._exposure = exposure
            self._signal = signal
            self._last_stamp = stamp
        return Result(picture, illumination, gain, signal.too_dark)

    def _adaptation(self, stamp: float | None) -> float:
        """The share of the exposure that comes from this frame: all of it, unless time has run on without a jump."""
        if stamp is None or not 0 < stamp - self._last_stamp <= MAX_GAP_S or self.settings.adaptation_time == 0:
            return 1.0
        return 1 - math.exp((self._last_stamp - stamp) / self.settings.adaptation_time)
