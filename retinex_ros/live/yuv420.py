"""Between a frame and the planes that the model works on: full-range BT.601 YUV 4:2:0, in levels 0 to 255."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.image import Frame

Plane = NDArray[Any]

# From BGR. U and V are 0 for grey.
TO_YUV = np.array([[0.114, 0.587, 0.299], [0.5, -0.331264, -0.168736], [-0.081312, -0.418688, 0.5]], np.float32)
# U is the first times B - Y, and V the second times R - Y.
CHROMA_SCALES = (0.564334, 0.713267)


def halved(image: Plane) -> Plane:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)


def to_levels(frame: Frame) -> Plane:
    return np.divide(frame, 257, dtype=np.float32) if frame.dtype == np.uint16 else frame.astype(np.float32)


def to_planes(frame: Frame) -> tuple[Plane, Plane]:
    """Luma [H, W] and chroma [2, H / 2, W / 2] in float32, since rounding them would add to a dark frame's noise."""
    levels = to_levels(frame)
    height, width = frame.shape[:2]
    if frame.shape[2:] != (3,):
        return levels.reshape(height, width), np.zeros((2, height // 2, width // 2), np.float32)
    luma = cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY)
    # Plane by plane, which OpenCV halves fastest. After a matrix product this large, NumPy's threads would spin.
    blue, _, red = cv2.split(frame)
    half_luma, chroma = halved(luma), np.empty((2, height // 2, width // 2), np.float32)
    for plane, scale, target in zip((blue, red), CHROMA_SCALES, chroma, strict=True):
        cv2.addWeighted(halved(to_levels(plane)), scale, half_luma, -scale, 0, target)
    return luma, chroma


def interleaved(samples: Plane, side: int) -> Plane:
    """From [side x side, h, w], a plane for each place in a block, to one plane [side x h, side x w]."""
    rows = [cv2.merge(list(row)) for row in samples.reshape(side, side, *samples.shape[1:])]
    return np.reshape(np.stack(rows, axis=1), (side * samples.shape[1], -1))


def to_picture(samples: Plane, *, colour: bool) -> Frame:
    """From uint8 [24, H / 4, W / 4]: each block's 16 samples of Y, 4 of U and 4 of V, which are 128 for grey."""
    luma = interleaved(samples[:16], 4)
    if not colour:
        return luma
    blue, red = (cv2.resize(interleaved(plane, 2), luma.shape[::-1]) for plane in (samples[16:20], samples[20:]))
    return cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2BGR)
