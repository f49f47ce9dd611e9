"""CEIQ (Yan, Li and Fu, 2019): a picture with good contrast resembles its own histogram equalisation."""

from pathlib import Path

import cv2
import numpy as np

from retinex_ros.errors import require
from retinex_ros.evaluation.full_reference import ssim_with_map
from retinex_ros.image import Frame

# The regressor was trained on MATLAB's equalisation, which has this many levels, and on histograms of this many bins.
LEVELS, BINS = 64, 128


def equalised(grey: Frame) -> Frame:
    """Each level goes to the lowest of 64 equal shares that reaches the middle of its own pixels."""
    counts = np.bincount(grey.ravel(), minlength=256)
    middles = np.cumsum(counts) - np.pad(counts[1:-1], 1) / 2
    shares = np.clip(np.ceil(middles * LEVELS / grey.size - 1e-6) - 1, 0, LEVELS - 1)
    return cv2.LUT(grey, np.rint(shares * 255 / (LEVELS - 1)).astype(np.uint8))


class Ceiq:
    FILES = ("model.mat",)

    def __init__(self, path: Path) -> None:
        """From the authors' linear support-vector regression."""
        svr = require("scipy.io").loadmat(path, simplify_cells=True)["model"]
        self._weights, self._offset = (svr["SVs"].T @ svr["sv_coef"]).reshape(5), float(svr["rho"])

    def __call__(self, grey: Frame) -> float:
        even = equalised(grey)
        bins = (np.rint(image.ravel() * ((BINS - 1) / 255)).astype(int) for image in (grey, even))
        shares = np.array([np.bincount(each, minlength=BINS) / grey.size for each in bins])
        own, other = shares[:, shares.all(0)]
        entropies = [-a @ np.log2(b) for a, b in ((own, own), (other, other), (own, other), (other, own))]
        return float(self._weights @ [ssim_with_map(grey, even)[1].mean(), *entropies] - self._offset)
