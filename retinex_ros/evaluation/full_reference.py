"""Scores against a reference picture."""

import math

import cv2
import numpy as np

from retinex_ros.errors import require
from retinex_ros.image import Frame

# One untouched frame must not carry a mean.
MAX_PSNR = 50.0


def ssim_with_map(picture: Frame, reference: Frame) -> tuple[float, Frame]:
    """SSIM with Wang et al.'s Gaussian window: its mean away from the borders, and its whole map."""
    ssim = require("skimage.metrics", package="scikit-image").structural_similarity
    window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    channel_axis = 2 if picture.ndim == 3 else None
    mean, whole = ssim(picture, reference, channel_axis=channel_axis, data_range=255, full=True, **window)
    return float(mean), whole


def psnr(picture: Frame, reference: Frame) -> float:
    return min(cv2.PSNR(picture, reference), MAX_PSNR)


def full_reference_scores(picture: Frame, reference: Frame) -> dict[str, float]:
    # In float32 it is twice as fast, and the same to four places.
    ssim = ssim_with_map(picture.astype(np.float32), reference.astype(np.float32))[0]
    rmse = cv2.norm(picture, reference) / math.sqrt(picture.size)
    return {"psnr": psnr(picture, reference), "ssim": ssim, "rmse": rmse}
