"""The baselines that our model is compared with."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from retinex_ros.evaluation.onnx_baseline import load_baseline
from retinex_ros.image import Frame, to_8_bit
from retinex_ros.live.gamma import gamma_correct
from retinex_ros.live.settings import Settings

# From a frame and its seconds, which are None for a still, to a uint8 picture of the same shape.
Method = Callable[[Frame, float | None], Frame]
RAW, OURS = "raw", "retinex_ros"


def clahe(frame: Frame) -> Frame:
    """On lightness, with the usual clip limit and tiles."""
    equaliser, frame = cv2.createCLAHE(2.0, (8, 8)), to_8_bit(frame)
    if frame.ndim == 2:
        return equaliser.apply(frame)
    lightness, *colour = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2LAB))
    return np.asarray(cv2.cvtColor(cv2.merge([equaliser.apply(lightness), *colour]), cv2.COLOR_LAB2BGR))


def ignoring_time(enhance: Callable[[Frame], Frame]) -> Method:
    return lambda frame, _: enhance(frame)


def classical_methods() -> dict[str, Method]:
    return {RAW: ignoring_time(to_8_bit), "gamma": ignoring_time(gamma_correct), "clahe": ignoring_time(clahe)}


def onnx_baselines(paths: list[Path], settings: Settings) -> dict[str, Method]:
    """By their files' names, or by their paths where two share a name."""
    names = [path.name for path in paths]
    return {path.name if names.count(path.name) == 1 else str(path): load_baseline(path, settings) for path in paths}
