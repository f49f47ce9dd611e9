"""Between a caller's frame and the model's."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.limits import check_size

Frame = NDArray[Any]

NO_FRACTION = np.zeros((1, 1, 1), np.uint8)


def check_frame(frame: Frame) -> None:
    if not isinstance(frame, np.ndarray):
        raise RetinexError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype not in (np.uint8, np.uint16):
        raise RetinexError(f"a frame must be uint8 or uint16, not {frame.dtype}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise RetinexError(f"a frame must be mono (height, width) or BGR (height, width, 3), not {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])


def in_colour(frame: Frame) -> Frame:
    return np.ascontiguousarray(frame) if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)


def max_rgb(frame: Frame) -> Frame:
    return np.asarray(np.maximum.reduce(cv2.split(frame)))


def to_model(frame: Frame, size_multiple: int) -> tuple[Frame, Frame]:
    """Return the `frame` and `fraction` inputs. Padding goes below and to the right, so that no pixel moves."""
    below, right = (-side % size_multiple for side in frame.shape[:2])
    if below or right:
        frame = cv2.copyMakeBorder(frame, 0, below, 0, right, cv2.BORDER_REFLECT)
    if frame.dtype == np.uint8:
        return in_colour(frame), NO_FRACTION
    # White is 65535, and 255 levels of 256 parts are 65280.
    parts = cv2.addWeighted(frame, 256 / 257, frame, 0, 0).astype("<u2", copy=False)
    low, high = (byte.reshape(frame.shape) for byte in cv2.split(parts.reshape(len(frame), -1, 1).view(np.uint8)))
    return in_colour(high), in_colour(low)


def from_model(picture: Frame, shape: tuple[int, ...]) -> Frame:
    picture = picture[: shape[0], : shape[1]]
    if shape[2:] != (3,):
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).reshape(shape)
    return np.ascontiguousarray(picture)
