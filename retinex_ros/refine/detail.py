"""Giving back the detail that the live network smooths away, where the frame shows it above its own noise."""

import cv2
import numpy as np

from retinex_ros.image import Array, Frame, to_grey
from retinex_ros.keyframes.levels import READ_NOISE_LEVEL, blurred

# Sigmas in pixels that divide the detail into bands. Anything broader is the network's tone.
BANDS, BROAD = (1, 2, 4), 3
# This percentile of a band's local energy is taken for its noise, and this multiple of that is held back.
NOISE_PERCENTILE, MARGIN = 25, 1.3
# The margin grows by 1 for each step of this many levels in the relit noise, since what slips through then shows more.
VISIBLE_NOISE = 4.0
# With white at 1. They keep the gain finite where the picture and the frame are black.
PICTURE_FLOOR, FRAME_FLOOR = 0.01, 0.002


def is_deep(frame: Frame) -> bool:
    """Whether it has more than 8 bits, as a merge has. An 8-bit frame's noise is too spiky to be told from detail."""
    return frame.dtype == np.uint16 and bool((frame[::5, ::5] % 257).any())


def restore_detail(picture: Array, frame: Array) -> Array:
    """A Wiener filter on the grey that the picture lacks. Both are BGR, with white at 1."""
    grey, picture_grey = to_grey(frame), to_grey(picture) + PICTURE_FLOOR
    broad = blurred(grey, BROAD)
    gain = blurred(picture_grey, BROAD) / (broad + FRAME_FLOOR)
    missing = grey - picture_grey / gain
    noise_shape = broad + READ_NOISE_LEVEL / 255
    found = np.zeros_like(grey)
    relit_shape, margin = float((noise_shape * gain * gain)[::4, ::4].mean()), 0.0
    for sigma in BANDS:
        smoother = blurred(missing, sigma)
        band, missing = missing - smoother, smoother
        energy = cv2.blur(band * band / noise_shape, (4 * sigma + 3,) * 2) + 1e-12
        noise = float(np.percentile(energy[::4, ::4], NOISE_PERCENTILE))
        margin = margin or MARGIN + 255 * (noise * relit_shape) ** 0.5 / VISIBLE_NOISE
        found += band * np.maximum(1 - margin * noise / energy, 0)
    return np.asarray(np.maximum(picture + cv2.merge([found * gain] * 3), 0), np.float32)
