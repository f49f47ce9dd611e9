"""The running average and its history, and their warp on a CPU, where OpenCV is several times as fast as GridSample."""

from concurrent.futures import Executor
from functools import lru_cache

import cv2
import numpy as np

from retinex_ros.inference.session import Arrays
from retinex_ros.live.yuv420 import Plane

STATE = ("average_luma", "average_chroma", "history")


def empty_state(height: int, width: int) -> Arrays:
    shapes = ((1, 1, height, width), (1, 2, height // 2, width // 2), (1, 4, height // 4, width // 4))
    return {name: np.zeros(shape, np.float32) for name, shape in zip(STATE, shapes, strict=True)}


@lru_cache(maxsize=8)
def pixel_grid(width: int, height: int) -> Plane:
    return np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))


def in_pixels(flow: Plane, width: int, height: int) -> Plane:
    """From a coarse flow in widths and heights, to one for each pixel of a plane of this size."""
    return cv2.resize(cv2.transform(flow, np.diag([float(width), height])), (width, height))


def warped(planes: Plane, centres: Plane, border: int) -> Plane:
    """`centres` is where each block's middle was, in blocks. Its margin of one lets it be enlarged up to the edges."""
    side = planes.shape[3] // (centres.shape[1] - 2)
    places = cv2.resize(side * centres - 0.5, None, fx=side, fy=side)[side:-side, side:-side]
    result = np.empty_like(planes)
    for plane, target in zip(planes[0], result[0], strict=True):
        cv2.remap(plane, places, None, cv2.INTER_LINEAR, target, border)  # type: ignore[call-overload]
    return result


def warp_state(state: Arrays, flow: Plane, helper: Executor) -> Arrays:
    """What comes into view has no history."""
    if not flow.any():
        return state
    rows, columns = state["history"].shape[2:]
    shifts = in_pixels(flow, columns, rows)
    centres = cv2.copyMakeBorder(shifts - 0.5, 1, 1, 1, 1, cv2.BORDER_REPLICATE) + pixel_grid(columns + 2, rows + 2)
    chroma = helper.submit(warped, state["average_chroma"], centres, cv2.BORDER_REPLICATE)
    history = helper.submit(warped, state["history"], centres, cv2.BORDER_CONSTANT)
    luma = warped(state["average_luma"], centres, cv2.BORDER_REPLICATE)
    return {"average_luma": luma, "average_chroma": chroma.result(), "history": history.result()}
