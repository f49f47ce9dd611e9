"""BT.601 YUV to BGR in either range. OpenCV's own conversions turn every Y up to 16 black."""

import cv2
import numpy as np

from retinex_ros.image import Array

# Rows B, G, R; columns Y, U, V.
FULL_RANGE = np.array([[1, 1.772, 0], [1, -0.344136, -0.714136], [1, 0, 1.402]])
LIMITED_BLACK, LIMITED_SCALES = 16, (255 / 219, 255 / 224, 255 / 224)


def yuv_to_bgr(luma: Array, pairs: Array, *, v_first: bool, full_range: bool) -> Array:
    matrix = FULL_RANGE if full_range else FULL_RANGE * LIMITED_SCALES
    offsets = -matrix @ (0 if full_range else LIMITED_BLACK, 128, 128)
    colour = cv2.resize(pairs, luma.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    pixels = cv2.merge([luma, *cv2.split(colour)])
    return cv2.transform(pixels, np.column_stack([matrix[:, (0, 2, 1)] if v_first else matrix, offsets]))
