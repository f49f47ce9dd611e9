"""A baseline from another project, run on the same runtime as ours: float RGB NCHW in [0, 1], in and out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame, crop_to_shape, pad_to_multiple, to_8_bit, to_bgr
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.model import FORMAT_KEY, open_runtime
from retinex_ros.live.settings import Settings

# No padding first, and then a multiple of the strides of every baseline that we know.
PADDINGS = (1, 96)


class OnnxBaseline:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.runtime = open_runtime(path, settings)
        shapes = self.runtime.input_shapes
        if [len(shape) for shape in shapes.values()] != [4]:
            raise RetinexError(f"{path} must have one input, float RGB NCHW, but has {shapes}")
        (self._input,) = shapes

    def enhance(self, frame: Frame, *, prepare: bool = False) -> Frame:
        """From bgr8 to bgr8."""
        planes = np.empty((1, 3, *frame.shape[:2]), np.float32)
        for plane, channel in zip(planes[0], reversed(cv2.split(frame)), strict=True):
            np.multiply(channel, np.float32(1 / 255), out=plane)
        result, *_ = self.runtime.run({self._input: planes}, prepare=prepare).values()
        if result.shape[:-2] != (1, 3):
            raise RetinexError(f"{self.runtime.path} must return RGB NCHW first, but returns {result.shape}")
        clipped = np.maximum(result[0], 0, out=result[0])
        picture: Frame = cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in clipped[::-1]])
        return picture

    def enhance_any(self, frame: Frame, _: float | None = None) -> Frame:
        """From any frame to its own shape. Many networks fail on, or cut, a size that their strides do not divide."""
        colour = to_bgr(to_8_bit(frame))
        for multiple in PADDINGS:
            padded = pad_to_multiple(colour, multiple)
            try:
                if (picture := self.enhance(padded)).shape == padded.shape:
                    return crop_to_shape(picture, frame.shape)
                problem = f"it returns {picture.shape[1]}x{picture.shape[0]}"
            except RetinexError as error:
                problem = str(error)
        raise RetinexError(f"{self.runtime.path} cannot enhance a {frame.shape[1]}x{frame.shape[0]} frame: {problem}")


def load_baseline(path: Path, settings: Settings) -> Callable[[Frame, float | None], Frame]:
    """A baseline, or another model from `retinex export`."""
    if FORMAT_KEY.encode() in path.read_bytes():
        return Enhancer(replace(settings, model=str(path))).enhance
    return OnnxBaseline(path, settings).enhance_any
