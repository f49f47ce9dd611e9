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
from numpy.typing import NDArray

Array = NDArray[Any]

# Down and across, to the neighbours whose products with a pixel are fitted.
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (-1, 1))
PATCH = 96
# MATLAB's antialiased bicubic filter, for halving.
HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256


class Bell(NamedTuple):
    """An asymmetric generalised Gaussian: its shape, the deviation of each side, and what follows from those."""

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


def fit_bell(samples: Array) -> Bell:
    """By matching moments, for each of [count, rows, columns]. It is not a number where one side has no samples."""
    shapes, gammas = shape_table()
    squares, sides = np.square(samples), (samples < 0, samples > 0)
    left, right = (np.sqrt((squares * side).sum((1, 2)) / side.sum((1, 2))) for side in sides)
    skew = left / right
    ratio = np.abs(samples).mean((1, 2)) ** 2 / squares.mean((1, 2)) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    index = np.interp(np.nan_to_num(ratio), gammas[1] ** 2 / (gammas[0] * gammas[2]), np.arange(len(shapes)))
    shape, first, second, third = (row[np.rint(index).astype(int)] for row in (shapes, *gammas))
    scale = np.sqrt(first / third)
    return Bell(shape, left, right, scale, (right - left) * scale * second / first)


def normalised(levels: Array) -> Array:
    """Each pixel's distance from its local mean, in local deviations."""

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
        patches = normalised(levels).reshape(-1, side, levels.shape[1] // side, side).swapaxes(1, 2)
        patches = patches.reshape(-1, side, side)
        bell = fit_bell(patches)
        features = [bell.shape, (bell.left + bell.right) / 2 * bell.scale_per_deviation]
        for step in NEIGHBOURS:
            bell = fit_bell(patches * np.roll(patches, step, (1, 2)))
            features += [bell.shape, bell.mean, *(side * bell.scale_per_deviation for side in (bell.left, bell.right))]
        return features

    def __call__(self, grey: Array) -> float:
        """Not a number unless two 96-pixel patches have something in them."""
        levels = grey[: len(grey) // PATCH * PATCH, : grey.shape[1] // PATCH * PATCH].astype(np.float64)
        if not levels.size:
            return math.nan
        to_fp16 = cv2.sepFilter2D(levels, -1, HALVING, HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)[::2, ::2]
        with np.errstate(all="ignore"):
            features = np.transpose([*self.features(levels, PATCH), *self.features(to_fp16, PATCH // 2)])
        whole = features[np.isfinite(features).all(1)]
        if len(whole) < 2:
            return math.nan
        distance = self._mean - np.nanmean(features, 0)
        return math.sqrt(distance @ np.linalg.pinv((self._covariance + np.cov(whole.T)) / 2) @ distance)


class Brisque:
    FILES = ("brisque_model_live.yml", "brisque_range_live.yml")

    def __init__(self, model_path: Path, range_path: Path) -> None:
        def numbers(node: cv2.FileNode) -> Any:
            return [numbers(node.at(index)) for index in range(node.size())] if node.isSeq() else node.real()

        # OpenCV 5 has no SVM of its own, and the regression is one line.
        model, ranges = (cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ) for path in (model_path, range_path))
        machine = model.getNode("opencv_ml_svm")
        decision = machine.getNode("decision_functions").at(0)
        self._vectors = np.reshape(numbers(machine.getNode("support_vectors")), (-1, 36))
        self._weights, self._offset = np.array(numbers(decision.getNode("alpha"))), decision.getNode("rho").real()
        self._sharpness = machine.getNode("kernel").getNode("gamma").real()
        self._lowest, self._highest = ranges.getNode("range").mat()

    @staticmethod
    def features(levels: Array) -> list[Array]:
        plane = normalised(levels)[None]
        bell, (rows, columns) = fit_bell(plane), levels.shape
        features, padded = [bell.shape, (bell.left**2 + bell.right**2) / 2], np.pad(plane, ((0, 0), (1, 1), (0, 1)))
        for down, across in NEIGHBOURS:
            bell = fit_bell(plane * padded[:, 1 + down : 1 + down + rows, across : across + columns])
            features += [bell.shape, bell.mean, bell.left**2, bell.right**2]
        return features

    def __call__(self, grey: Array) -> float:
        levels = grey.astype(np.float32)
        to_fp16 = cv2.resize(levels, (grey.shape[1] // 2, len(grey) // 2), interpolation=cv2.INTER_CUBIC)
        with np.errstate(all="ignore"):
            features = np.ravel([*self.features(levels), *self.features(to_fp16)])
        scaled = 2 * (features - self._lowest) / (self._highest - self._lowest) - 1
        nearness = np.exp(-self._sharpness * np.square(self._vectors - scaled).sum(1))
        return float(np.clip(self._weights @ nearness - self._offset, 0, 100))
