"""Scores against a reference picture."""

import math

import cv2
import numpy as np

from retinex_ros.errors import require
from retinex_ros.image import Frame

# One untouched frame must not carry a mean.
MAX_PSNR = 50.0


def similarity_map(picture: Frame, reference: Frame) -> tuple[float, Frame]:
    """SSIM with Wang et al.'s Gaussian window: its mean away from the borders, and its whole map."""
    mean, whole = require("skimage.metrics", package="scikit-image").structural_similarity(
        picture,
        reference,
        channel_axis=2 if picture.ndim == 3 else None,
        gaussian_weights=True,
        sigma=1.5,
        use_sample_covariance=False,
        data_range=255,
        full=True,
    )
    return float(mean), whole


def psnr(picture: Frame, reference: Frame) -> float:
    return min(cv2.PSNR(picture, reference), MAX_PSNR)


def fidelity(picture: Frame, reference: Frame) -> dict[str, float]:
    return {
        "psnr": psnr(picture, reference),
        # In float32 it is twice as fast, and the same to four places.
        "ssim": similarity_map(picture.astype(np.float32), reference.astype(np.float32))[0],
        "rmse": cv2.norm(picture, reference) / math.sqrt(picture.size),
    }
