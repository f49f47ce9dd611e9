"""Small grey copies of frames, in which noise is about as strong in the shadows as in the light."""

import cv2
import numpy as np

from retinex_ros.image import Array, Frame

# Levels out of 255. Below about this one, a sensor's read noise outweighs its shot noise.
READ_NOISE_LEVEL = 4.0


def as_levels(frame: Frame) -> Array:
    """In float32, with white at 255."""
    return np.multiply(frame, np.float32(255 / np.iinfo(frame.dtype).max), dtype=np.float32)


def stabilize_variance(levels: Array) -> Array:
    """Shot noise grows as the square root of the light, so that root has the same noise everywhere."""
    return cv2.sqrt(levels + np.float32(READ_NOISE_LEVEL))


def downsample_by_2(image: Frame) -> Frame:
    """OpenCV averages by two several times faster than by any other ratio, so an odd row or column is left out."""
    rows, columns = (side // 2 for side in image.shape[:2])
    return cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def downsample_to(image: Frame, longest: int) -> Frame:
    while max(image.shape[:2]) > longest and min(image.shape[:2]) >= 32:
        image = downsample_by_2(image)
    return image


def blurred(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane, (0, 0), sigma)
