"""An exported model and the versioned interface of its graph, which docs/formats.md specifies."""

import base64
import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.live.frames import Frame, from_model, to_model
from retinex_ros.live.runtime import Runtime
from retinex_ros.live.session import Arrays
from retinex_ros.live.settings import Settings

FORMAT = 1
FORMAT_KEY, SIZE_MULTIPLE_KEY = "retinex_ros.format", "retinex_ros.size_multiple"
# ONNX has no checksum, so a file with a changed weight would load and give a wrong picture.
CHECKSUM_KEY, BLANK_CHECKSUM = "retinex_ros.sha256", "0" * 64
HALF_GRAPH_KEY = "retinex_ros.fp16"
INPUTS = ("frame", "fraction", "exposure", "controls")
OUTPUTS = ("picture", "illumination", "gain", "next_exposure")

Exposure = NDArray[np.float32]
# A quantity across the frame, at the size of the model's thumbnail.
Map = NDArray[np.float32]


def with_checksum(contents: bytes) -> bytes:
    """Fill in a model's blank checksum."""
    return contents.replace(BLANK_CHECKSUM.encode(), hashlib.sha256(contents).hexdigest().encode())


class Model:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.runtime = runtime = Runtime(path, settings)
        metadata, contents = runtime.session.metadata, runtime.contents
        found, checksum = metadata.get(FORMAT_KEY), metadata.get(CHECKSUM_KEY)
        if found is None:
            raise RetinexError(f"{path} is not a retinex_ros model: make one with `retinex export`")
        if found != str(FORMAT):
            raise RetinexError(f"{path} has model format {found}, and this release reads {FORMAT}: upgrade retinex_ros")
        if checksum and with_checksum(contents.replace(checksum.encode(), BLANK_CHECKSUM.encode())) != contents:
            raise RetinexError(f"{path} is damaged: it has changed since it was exported")
        # Without a checksum the graph may have been edited, and its fp16 form would be the old one.
        if runtime.routes and settings.precision == "fp16" and checksum and HALF_GRAPH_KEY in metadata:
            runtime.fast_graph = base64.b64decode(metadata[HALF_GRAPH_KEY])
        self.checksum = checksum or hashlib.sha256(contents).hexdigest()
        self.size_multiple = int(metadata[SIZE_MULTIPLE_KEY])
        self.no_exposure: Exposure = np.zeros(runtime.session.input_shapes["exposure"], np.float32)

    def inputs(self, frame: Frame, exposure: Exposure, controls: list[float]) -> Arrays:
        arrays = (*to_model(frame, self.size_multiple), exposure, np.array(controls, np.float32))
        return dict(zip(INPUTS, arrays, strict=True))

    def run(self, frame: Frame, exposure: Exposure, controls: list[float]) -> tuple[Frame, Map, Map, Exposure]:
        outputs = self.runtime.run(self.inputs(frame, exposure, controls))
        named = dict(zip(self.runtime.session.output_names, outputs, strict=True))
        picture, illumination, gain, exposure = (named[name] for name in OUTPUTS)
        # The cast to uint8 would hide a NaN as a black or garbled picture.
        if not np.isfinite(gain.sum() + exposure.sum()):
            raise RetinexError(f"{self.runtime.path} gave a result that is not a number")
        return from_model(picture, frame.shape), illumination, gain, exposure
