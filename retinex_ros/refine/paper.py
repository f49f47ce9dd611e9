"""The paper's adjustment: gamma, division and the swap of HSV's value."""

import cv2
import numpy as np

from retinex_ros.image import Array

# One level in 255: below it, the division would only magnify rounding.
DIMMEST = 1 / 255


def brighten(image: Array, illumination: Array, gamma: float) -> Array:
    """From a BGR image with white at 1, and its illumination at any size."""
    light = np.maximum(cv2.resize(illumination, image.shape[1::-1]), DIMMEST) ** gamma  # equation 8
    divided = np.minimum(image / light[..., None], 1)  # equation 9
    hue, saturation, _ = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    value = cv2.extractChannel(cv2.cvtColor(divided, cv2.COLOR_BGR2HSV), 2)
    return np.asarray(cv2.cvtColor(cv2.merge([hue, saturation, value]), cv2.COLOR_HSV2BGR), np.float32)
