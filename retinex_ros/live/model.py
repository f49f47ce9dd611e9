"""An exported model and the versioned interface of its graph, which docs/formats.md specifies."""

import base64
import hashlib
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame, to_bgr
from retinex_ros.inference.runtime import Runtime
from retinex_ros.inference.session import Arrays
from retinex_ros.live.settings import Settings
from retinex_ros.live.state import STATE

FORMAT = 2
FORMAT_KEY, SIZE_MULTIPLE_KEY = "retinex_ros.format", "retinex_ros.size_multiple"
# ONNX has no checksum, so a file with a changed weight would load and give a wrong picture.
CHECKSUM_KEY, BLANK_CHECKSUM = "retinex_ros.sha256", "0" * 64
FP16_GRAPH_KEY, CPU_GRAPH_KEY = "retinex_ros.fp16", "retinex_ros.cpu"
NO_FRACTION = np.zeros((1, 1, 1), np.uint8)

# A quantity across the frame, at the size of the model's thumbnail.
Map = NDArray[np.float32]


class Controls(NamedTuple):
    """Format 2's `controls` input: numbers here, and tensors inside the graph."""

    strength: Any
    brightness: Any
    max_gain: Any
    shadow_lift: Any
    adaptation: Any
    dehaze: Any
    black_level: Any
    flicker: Any
    memory: Any
    repeated: Any


class Result(NamedTuple):
    picture: Frame
    illumination: Map
    gain: Map
    too_dark: bool
    # None from a model of format 1.
    visibility: float | None = None
    blinded: bool = False


class Runner(Protocol):
    """What a stream needs of a model. Training has one that runs in torch."""

    format: int
    size_multiple: int
    exposure_length: int

    @property
    def takes_planes(self) -> bool: ...

    def run(self, inputs: Arrays, *, prepare: bool = False) -> Arrays: ...


def with_checksum(contents: bytes) -> bytes:
    """Fill in a model's blank checksum."""
    return contents.replace(BLANK_CHECKSUM.encode(), hashlib.sha256(contents).hexdigest().encode())


def open_runtime(path: Path, settings: Settings) -> Runtime:
    return Runtime(path, provider=settings.provider, threads=settings.threads, engine_cache=settings.engine_cache)


def frame_inputs(frame: Frame) -> Arrays:
    """TensorRT has no 16-bit integer input, so a deep frame goes in as whole levels and 256ths of one."""
    if frame.dtype == np.uint8:
        return {"frame": to_bgr(frame), "fraction": NO_FRACTION}
    # White is 65535, and 255 levels of 256 parts are 65280.
    scaled = cv2.addWeighted(frame, 256 / 257, frame, 0, 0).astype("<u2", copy=False)
    low, high = cv2.split(scaled.reshape(len(frame), -1, 1).view(np.uint8))
    return {"frame": to_bgr(high.reshape(frame.shape)), "fraction": to_bgr(low.reshape(frame.shape))}


class Model:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.runtime = open_runtime(path, settings)
        metadata, contents = self.runtime.metadata, self.runtime.contents
        found = metadata.get(FORMAT_KEY)
        if found is None:
            raise RetinexError(f"{path} is not a retinex_ros model: make one with `retinex export`")
        if found not in ("1", str(FORMAT)):
            raise RetinexError(f"{path} has model format {found}, and this release reads {FORMAT}: upgrade retinex_ros")
        checksum = metadata.get(CHECKSUM_KEY)
        if checksum and with_checksum(contents.replace(checksum.encode(), BLANK_CHECKSUM.encode())) != contents:
            raise RetinexError(f"{path} is damaged: it has changed since it was exported")
        # Without a checksum the graph may have been edited, and its other forms would be the old one.
        if settings.precision == "fp16" and checksum and FP16_GRAPH_KEY in metadata:
            self.runtime.use_at_fixed_shape(base64.b64decode(metadata[FP16_GRAPH_KEY]))
        self._cpu_graph = base64.b64decode(metadata.get(CPU_GRAPH_KEY, "")) if checksum else b""
        self.format = int(found)
        self.runtime.states = STATE if self.format == FORMAT else ()
        self.checksum = checksum or hashlib.sha256(contents).hexdigest()
        self.size_multiple = int(metadata[SIZE_MULTIPLE_KEY])
        self.exposure_length: int = self.runtime.input_shapes["exposure"][0]

    @property
    def takes_planes(self) -> bool:
        """Whether the graph that runs is the one for a CPU, around which OpenCV converts and warps."""
        if self._cpu_graph and self.runtime.on_cpu:
            self.runtime.use_on_cpu(self._cpu_graph)
            self._cpu_graph = b""
        return "luma" in self.runtime.input_shapes

    def run(self, inputs: Arrays, *, prepare: bool = False) -> Arrays:
        outputs = self.runtime.run(inputs, prepare=prepare)
        # The cast to uint8 would hide a NaN as a black or garbled picture.
        if not np.isfinite(outputs["gain"].sum() + outputs["next_exposure"].sum()):
            raise RetinexError(f"{self.runtime.path} gave a result that is not a number")
        return outputs
