"""The frame type, its limits, and the few operations on it that every package shares."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError

Array = NDArray[Any]
# Mono (height, width) or BGR (height, width, 3), in uint8 or uint16.
Frame = Array

MIN_SIDE = 16
# DCI 8K, either way up.
MAX_SIDES = (8192, 4320)


def check_size(width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE:
        raise RetinexError(f"a {width}x{height} frame is below the limit of {MIN_SIDE}x{MIN_SIDE}")
    if max(width, height) > MAX_SIDES[0] or min(width, height) > MAX_SIDES[1]:
        raise RetinexError(f"a {width}x{height} frame is above the limit of {MAX_SIDES[0]}x{MAX_SIDES[1]} (8K)")


def check_frame(frame: Frame) -> None:
    if not isinstance(frame, np.ndarray):
        raise RetinexError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype not in (np.uint8, np.uint16):
        raise RetinexError(f"a frame must be uint8 or uint16, not {frame.dtype}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise RetinexError(f"a frame must be mono (height, width) or BGR (height, width, 3), not {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])


def to_8_bit(frame: Frame) -> Frame:
    return frame if frame.dtype == np.uint8 else cv2.convertScaleAbs(frame, alpha=255 / 65535)


def to_bgr(frame: Frame) -> Frame:
    return np.ascontiguousarray(frame) if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)


def to_grey(frame: Frame) -> Frame:
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.shape[2:] == (3,) else frame


def max_rgb(frame: Frame) -> Frame:
    return np.asarray(np.maximum.reduce(cv2.split(frame)))


def pad_to_multiple(frame: Frame, multiple: int) -> Frame:
    """Padding goes below and to the right, so that no pixel moves."""
    below, right = (-side % multiple for side in frame.shape[:2])
    return cv2.copyMakeBorder(frame, 0, below, 0, right, cv2.BORDER_REFLECT) if below or right else frame


def crop_to_shape(picture: Frame, shape: tuple[int, ...]) -> Frame:
    """Undo `pad_to_multiple` and `to_bgr`, for a frame that had this shape."""
    picture = picture[: shape[0], : shape[1]]
    if shape[2:] != (3,):
        return to_grey(picture).reshape(shape)
    return np.ascontiguousarray(picture)
