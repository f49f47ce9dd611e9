"""Frame in, enhanced frame out."""

import math
from pathlib import Path

from retinex_ros.live.frames import Frame, check_frame
from retinex_ros.live.model import Model
from retinex_ros.live.settings import Settings
from retinex_ros.shipped import shipped


class Enhancer:
    """Enhances stills, and one stream. Give each camera, and each thread, an Enhancer of its own."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        path = Path(settings.model).expanduser() if settings.model else shipped("models/retinex.onnx")
        self._model = Model(path, provider=settings.provider, threads=settings.threads)
        self._exposure = self._model.no_exposure
        self._last_stamp = -math.inf

    @property
    def provider(self) -> str:
        """Where the model really runs: "cuda" or "cpu"."""
        return self._model.session.provider

    def enhance(self, frame: Frame, stamp: float | None = None) -> Frame:
        """Return a new uint8 array of the same shape, from a BGR or mono frame in uint8 or uint16.

        With a `stamp` in seconds, the frame continues the stream, whose exposure adapts smoothly. Without one it is
        a still, which neither depends on the stream nor disturbs it.
        """
        check_frame(frame)
        picture, exposure = self._model.run(frame, self._exposure, self.settings.controls(self._adaptation(stamp)))
        if stamp is not None:
            self._exposure, self._last_stamp = exposure, stamp
        return picture

    def _adaptation(self, stamp: float | None) -> float:
        """The share of the exposure that comes from this frame: all of it, unless time has run forwards."""
        if stamp is None or not stamp > self._last_stamp or self.settings.adaptation_time == 0:
            return 1.0
        return 1 - math.exp((self._last_stamp - stamp) / self.settings.adaptation_time)
