"""Frame in, enhanced frame out."""

import math
from pathlib import Path

from retinex_ros.image import Frame, check_frame
from retinex_ros.live.format_1 import Format1Stream
from retinex_ros.live.model import Model, Result, Runner
from retinex_ros.live.settings import Settings
from retinex_ros.live.stream import Stream
from retinex_ros.shipped import shipped

# A longer gap between stamps is a seek or a restart, after which what the stream remembers means nothing.
MAX_GAP_S = 1.0


def new_stream(model: Runner) -> Stream | Format1Stream:
    return Format1Stream(model) if model.format == 1 else Stream(model)


class Enhancer:
    """Enhances stills, and one stream. Give each camera, and each thread, an Enhancer of its own."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        path = Path(settings.model).expanduser() if settings.model else shipped("models/retinex.onnx")
        self._model = Model(path, settings)
        self._stream = new_stream(self._model)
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
        self._still(frame, prepare=True)

    def enhance(self, frame: Frame, stamp: float | None = None) -> Frame:
        """Return a new uint8 array of the same shape, from a BGR or mono frame in uint8 or uint16.

        With a `stamp` in seconds, the frame continues the stream, whose earlier frames take noise out of it. Without
        one it is a still, which neither depends on the stream nor disturbs it.
        """
        return self.process(frame, stamp).picture

    def process(self, frame: Frame, stamp: float | None = None) -> Result:
        """`enhance`, with what was learned about the light and the air."""
        check_frame(frame)
        if stamp is None:
            return self._still(frame)
        elapsed, self._last_stamp = stamp - self._last_stamp, stamp
        return self._stream.process(frame, elapsed if 0 < elapsed <= MAX_GAP_S else None, self.settings)

    def reset(self) -> None:
        """Start the stream afresh at its next frame."""
        self._last_stamp = -math.inf

    def _still(self, frame: Frame, *, prepare: bool = False) -> Result:
        self._stream.set_aside()
        return new_stream(self._model).process(frame, None, self.settings, prepare=prepare)
