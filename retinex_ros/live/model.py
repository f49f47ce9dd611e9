"""An exported model and the versioned interface of its graph, which docs/formats.md specifies."""

import base64
import hashlib
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame, crop_to_shape, pad_to_multiple, to_bgr
from retinex_ros.inference.runtime import Runtime
from retinex_ros.inference.session import Arrays
from retinex_ros.live.settings import Settings

FORMAT = 1
FORMAT_KEY, SIZE_MULTIPLE_KEY = "retinex_ros.format", "retinex_ros.size_multiple"
# ONNX has no checksum, so a file with a changed weight would load and give a wrong picture.
CHECKSUM_KEY, BLANK_CHECKSUM = "retinex_ros.sha256", "0" * 64
FP16_GRAPH_KEY = "retinex_ros.fp16"
INPUTS = ("frame", "fraction", "exposure", "controls")
OUTPUTS = ("picture", "illumination", "gain", "next_exposure")
NO_FRACTION = np.zeros((1, 1, 1), np.uint8)

Exposure = NDArray[np.float32]
# A quantity across the frame, at the size of the model's thumbnail.
Map = NDArray[np.float32]


def with_checksum(contents: bytes) -> bytes:
    """Fill in a model's blank checksum."""
    return contents.replace(BLANK_CHECKSUM.encode(), hashlib.sha256(contents).hexdigest().encode())


def open_runtime(path: Path, settings: Settings) -> Runtime:
    return Runtime(path, provider=settings.provider, threads=settings.threads, engine_cache=settings.engine_cache)


def to_model(frame: Frame, size_multiple: int) -> tuple[Frame, Frame]:
    """Return the `frame` and `fraction` inputs."""
    frame = pad_to_multiple(frame, size_multiple)
    if frame.dtype == np.uint8:
        return to_bgr(frame), NO_FRACTION
    # White is 65535, and 255 levels of 256 parts are 65280.
    scaled = cv2.addWeighted(frame, 256 / 257, frame, 0, 0).astype("<u2", copy=False)
    low, high = cv2.split(scaled.reshape(len(frame), -1, 1).view(np.uint8))
    return to_bgr(high.reshape(frame.shape)), to_bgr(low.reshape(frame.shape))


class Model:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.runtime = open_runtime(path, settings)
        metadata, contents = self.runtime.metadata, self.runtime.contents
        found = metadata.get(FORMAT_KEY)
        if found is None:
            raise RetinexError(f"{path} is not a retinex_ros model: make one with `retinex export`")
        if found != str(FORMAT):
            raise RetinexError(f"{path} has model format {found}, and this release reads {FORMAT}: upgrade retinex_ros")
        checksum = metadata.get(CHECKSUM_KEY)
        if checksum and with_checksum(contents.replace(checksum.encode(), BLANK_CHECKSUM.encode())) != contents:
            raise RetinexError(f"{path} is damaged: it has changed since it was exported")
        # Without a checksum the graph may have been edited, and its fp16 form would be the old one.
        if settings.precision == "fp16" and checksum and FP16_GRAPH_KEY in metadata:
            self.runtime.use_at_fixed_shape(base64.b64decode(metadata[FP16_GRAPH_KEY]))
        self.checksum = checksum or hashlib.sha256(contents).hexdigest()
        self.size_multiple = int(metadata[SIZE_MULTIPLE_KEY])
        self.initial_exposure: Exposure = np.zeros(self.runtime.input_shapes["exposure"], np.float32)

    def inputs(self, frame: Frame, exposure: Exposure, controls: list[float]) -> Arrays:
        arrays = (*to_model(frame, self.size_multiple), exposure, np.array(controls, np.float32))
        return dict(zip(INPUTS, arrays, strict=True))

    def prepare(self, frame: Frame, controls: list[float]) -> None:
        self.runtime.run(self.inputs(frame, self.initial_exposure, controls), prepare=True)

    def run(self, frame: Frame, exposure: Exposure, controls: list[float]) -> tuple[Frame, Map, Map, Exposure]:
        outputs = self.runtime.run(self.inputs(frame, exposure, controls))
        picture, illumination, gain, exposure = (outputs[name] for name in OUTPUTS)
        # The cast to uint8 would hide a NaN as a black or garbled picture.
        if not np.isfinite(gain.sum() + exposure.sum()):
            raise RetinexError(f"{self.runtime.path} gave a result that is not a number")
        return crop_to_shape(picture, frame.shape), illumination, gain, exposure
