"""NIQE and BRISQUE (Mittal et al., 2013 and 2012): how far a picture's local statistics are from a natural one's.

Each follows the conventions that its published parameters were trained under: the authors' MATLAB for NIQE, and
OpenCV's for BRISQUE.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from retinex_ros.image import Array

# Down and across, to the neighbours whose products with a pixel are fitted.
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (-1, 1))
PATCH = 96
# MATLAB's antialiased bicubic filter, for halving.
HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256


class AggdFit(NamedTuple):
    """An asymmetric generalised Gaussian distribution: its shape, each side's deviation, and what follows from them."""

    shape: Array
    left: Array
    right: Array
    scale_per_deviation: Array
    mean: Array


@cache
def shape_table() -> tuple[Array, Array]:
    """Shapes, and for each, the gamma function of 1, 2 and 3 over it."""
    shapes = np.arange(0.2, 10.0005, 0.001)
    return shapes, np.array([[math.gamma(order / shape) for shape in shapes] for order in (1, 2, 3)])


def fit_aggd(samples: Array) -> AggdFit:
    """By matching moments, for each of [count, rows, columns]. It is not a number where one side has no samples."""
    shapes, gammas = shape_table()
    squares, sides = np.square(samples), (samples < 0, samples > 0)
    left, right = (np.sqrt((squares * side).sum((1, 2)) / side.sum((1, 2))) for side in sides)
    skew = left / right
    ratio = np.abs(samples).mean((1, 2)) ** 2 / squares.mean((1, 2)) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    index = np.interp(np.nan_to_num(ratio), gammas[1] ** 2 / (gammas[0] * gammas[2]), np.arange(len(shapes)))
    shape, first, second, third = (row[np.rint(index).astype(int)] for row in (shapes, *gammas))
    scale = np.sqrt(first / third)
    return AggdFit(shape, left, right, scale, (right - left) * scale * second / first)


def mscn(levels: Array) -> Array:
    """Mean-subtracted, contrast-normalised coefficients."""

    def local_mean(plane: Array) -> Array:
        return cv2.GaussianBlur(plane, (7, 7), 7 / 6, borderType=cv2.BORDER_REPLICATE)

    mean = local_mean(levels)
    return np.asarray((levels - mean) / (np.sqrt(np.abs(local_mean(levels**2) - mean**2)) + 1))


class Niqe:
    FILES = ("niqe_pris_params.npz",)

    def __init__(self, path: Path) -> None:
        with np.load(path) as pristine:
            self._mean, self._covariance = pristine["mu_pris_param"].reshape(36), pristine["cov_pris_param"]

    @staticmethod
    def features(levels: Array, side: int) -> list[Array]:
        patches = mscn(levels).reshape(-1, side, levels.shape[1] // side, side).swapaxes(1, 2)
        patches = patches.reshape(-1, side, side)
        fit = fit_aggd(patches)
        features = [fit.shape, (fit.left + fit.right) / 2 * fit.scale_per_deviation]
        for step in NEIGHBOURS:
            fit = fit_aggd(patches * np.roll(patches, step, (1, 2)))
            features += [fit.shape, fit.mean, *(side * fit.scale_per_deviation for side in (fit.left, fit.right))]
        return features

    def __call__(self, grey: Array) -> float:
        """Not a number unless two 96-pixel patches have something in them."""
        levels = grey[: len(grey) // PATCH * PATCH, : grey.shape[1] // PATCH * PATCH].astype(np.float64)
        if not levels.size:
            return math.nan
        low_pass = cv2.sepFilter2D(levels, -1, HALVING, HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)
        half_size = low_pass[::2, ::2]
        with np.errstate(all="ignore"):
            features = np.transpose([*self.features(levels, PATCH), *self.features(half_size, PATCH // 2)])
        finite = features[np.isfinite(features).all(1)]
        if len(finite) < 2:
            return math.nan
        distance = self._mean - np.nanmean(features, 0)
        return math.sqrt(distance @ np.linalg.pinv((self._covariance + np.cov(finite.T)) / 2) @ distance)


class Brisque:
    FILES = ("brisque_model_live.yml", "brisque_range_live.yml")

    def __init__(self, model_path: Path, range_path: Path) -> None:
        def numbers(node: cv2.FileNode) -> Any:
            return [numbers(node.at(index)) for index in range(node.size())] if node.isSeq() else node.real()

        # OpenCV 5 has no SVM of its own, and the regression is one line.
        model, ranges = (cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ) for path in (model_path, range_path))
        svm = model.getNode("opencv_ml_svm")
        decision = svm.getNode("decision_functions").at(0)
        self._vectors = np.reshape(numbers(svm.getNode("support_vectors")), (-1, 36))
        self._weights, self._offset = np.array(numbers(decision.getNode("alpha"))), decision.getNode("rho").real()
        self._gamma = svm.getNode("kernel").getNode("gamma").real()
        self._lowest, self._highest = ranges.getNode("range").mat()

    @staticmethod
    def features(levels: Array) -> list[Array]:
        plane = mscn(levels)[None]
        fit, (rows, columns) = fit_aggd(plane), levels.shape
        features = [fit.shape, (fit.left**2 + fit.right**2) / 2]
        padded = np.pad(plane, ((0, 0), (1, 1), (0, 1)))
        for down, across in NEIGHBOURS:
            fit = fit_aggd(plane * padded[:, 1 + down : 1 + down + rows, across : across + columns])
            features += [fit.shape, fit.mean, fit.left**2, fit.right**2]
        return features

    def __call__(self, grey: Array) -> float:
        levels = grey.astype(np.float32)
        half_size = cv2.resize(levels, (grey.shape[1] // 2, len(grey) // 2), interpolation=cv2.INTER_CUBIC)
        with np.errstate(all="ignore"):
            features = np.ravel([*self.features(levels), *self.features(half_size)])
        scaled = 2 * (features - self._lowest) / (self._highest - self._lowest) - 1
        kernel = np.exp(-self._gamma * np.square(self._vectors - scaled).sum(1))
        return float(np.clip(self._weights @ kernel - self._offset, 0, 100))
