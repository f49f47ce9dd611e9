"""Gamma correction: the fallback when the model fails, and a baseline."""

import cv2
import numpy as np

from retinex_ros.image import Frame

GAMMA = 1 / 2.2
CURVES = {
    np.dtype(depth): np.rint(255 * np.linspace(0, 1, np.iinfo(depth).max + 1) ** GAMMA).astype(np.uint8)
    for depth in (np.uint8, np.uint16)
}


def gamma_correct(frame: Frame) -> Frame:
    """A fixed gamma curve, which can neither fail nor clip."""
    curve = CURVES[frame.dtype]
    return cv2.LUT(frame, curve) if frame.dtype == np.uint8 else curve.take(frame)
