"""How the view and its light have changed between the running average and a new frame, measured on small previews.

Dense inverse search finds large motion, but in the dark it follows the noise. So the flow starts from the affine
motion that fits it, and departs from that only as far as the detail at each place outweighs the noise.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from retinex_ros.image import Frame, to_grey
from retinex_ros.live.state import in_pixels, pixel_grid
from retinex_ros.live.yuv420 import Plane, halved, to_levels

# Previews are a quarter of the frame's size, and are halved until they are no longer than this.
LONGEST_PREVIEW = 240
# OpenCV's flow needs this many pixels on each side.
SHORTEST_PREVIEW = 32
# Columns and rows of the flow and of the exposure ratio, whatever the frame's size.
FLOW_GRID, RATIO_GRID = (40, 28), (12, 8)
# Levels. Below about this one, a sensor's read noise outweighs its shot noise.
READ_LEVEL = 4.0
# The sigma, in cells of the flow, over which detail is pooled.
WINDOW = 1.3
# How far, in preview pixels, a place is expected to depart from the affine motion.
DEPARTURE = 0.1
# The dense flow is taken where it leaves less than this share of the affine motion's squared error.
DENSE_ADVANTAGE = 0.6
# The light changes by more than this factor only at a scene cut, or when a lamp goes on or off.
EXPOSURE_CUT = 2.0
# A place's exposure ratio stays within this factor of the whole frame's. More is something that has moved.
LOCAL_RATIO = 1.25
# A scene cut also leaves the aligned average's coarse detail less like the frame's than this correlation.
UNRELATED = 0.15


class Motion(NamedTuple):
    # [rows, columns, 2], in widths and heights: from a place in the frame to where it is in the average.
    flow: Plane
    # What takes the aligned average to the frame's exposure, and the logarithm of that for the frame as a whole.
    exposure_ratio: Plane
    exposure_step: float = 0.0
    scene_cut: bool = False
    # The average's preview, with both applied.
    aligned_preview: Plane | None = None


NO_MOTION = Motion(np.zeros((*FLOW_GRID[::-1], 2), np.float32), np.ones(RATIO_GRID[::-1], np.float32))
# [cells, 3]: 1, x and y of each cell, from -0.5 to 0.5.
CELLS = np.insert(((pixel_grid(*FLOW_GRID) + 0.5) / FLOW_GRID - 0.5).reshape(-1, 2), 0, 1, axis=1).astype(np.float32)
CELL_PRODUCTS = (CELLS[:, :, None] * CELLS[:, None]).reshape(-1, 9)


def reduced(quarter: Plane) -> Plane:
    while max(quarter.shape) > LONGEST_PREVIEW and min(quarter.shape) >= 2 * SHORTEST_PREVIEW:
        quarter = halved(quarter)
    return quarter


def preview_of(frame: Frame) -> Plane:
    return reduced(halved(halved(to_levels(to_grey(frame)))))


def detail_of(preview: Plane) -> Plane:
    """With about the same noise at every level, and without the lamp's own pattern, which moves with the camera."""
    root = cv2.sqrt(cv2.max(preview, 0.0) + np.float32(READ_LEVEL))  # type: ignore[call-overload]
    return cv2.subtract(cv2.GaussianBlur(root, (3, 3), 0.7), cv2.blur(root, (13, 13)))


def pooled(plane: Plane, grid: tuple[int, int] = FLOW_GRID) -> Plane:
    """Cell means. OpenCV's area resize is many times slower at a ratio that is not whole."""
    cell = [max(round(side / cells), 1) | 1 for side, cells in zip(plane.shape[1::-1], grid, strict=True)]
    return cv2.resize(cv2.blur(plane, cell), grid)


def moved(plane: Plane, flow: Plane) -> Plane:
    places = in_pixels(flow, *plane.shape[::-1]) + pixel_grid(*plane.shape[::-1])
    return np.asarray(cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))  # type: ignore[call-overload]


def dense_flow(frame: Plane, average: Plane) -> Plane:
    scale = 32 / (float(cv2.meanStdDev(frame)[1][0, 0]) + 1e-3)
    size = [max(side // 2, SHORTEST_PREVIEW) for side in frame.shape[::-1]]
    images = [
        cv2.resize(cv2.addWeighted(each, scale, each, 0, 128, dtype=cv2.CV_8U), size) for each in (frame, average)
    ]
    search = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    search.setPatchStride(5)
    flow = search.calc(images[0], images[1], None)  # type: ignore[call-overload]
    return np.asarray(cv2.resize(flow, FLOW_GRID) / np.array(size, np.float32))


def median(values: Plane) -> float:
    """Several times faster than NumPy's, on a few hundred values."""
    return float(np.sort(values, axis=None)[values.size // 2])


def affine_fit(flow: Plane) -> Plane:
    """By reweighted least squares from the median, so that what moves by itself does not count."""
    vectors, cells = flow.reshape(-1, 2)[::3], CELLS[::3]
    fitted = np.array([median(vectors[:, 0]), median(vectors[:, 1])], np.float32)
    for _ in range(2):
        distance = np.square(vectors - fitted) @ np.ones(2, np.float32)
        weighted = cells.T / (distance + np.float32(median(distance) + 1e-7))
        affine = np.linalg.solve(weighted @ cells, weighted @ vectors)
        fitted = cells @ affine
    return np.asarray((CELLS @ affine).reshape(flow.shape))


def refined(frame: Plane, aligned: Plane, flow: Plane) -> Plane:
    """A step of Lucas and Kanade's method: for the affine motion, and then for each place with that as its prior."""
    size = np.array(frame.shape[::-1], np.float32)
    across, down = (cv2.Sobel(aligned, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    error = frame - aligned
    xx, xy, yy, xe, ye, ee = (
        pooled(a * b)
        for a, b in ((across, across), (across, down), (down, down), (across, error), (down, error), (error, error))
    )
    noise = median(ee[::2, ::2]) + 1e-6
    weight = 1 / (noise + cv2.blur(ee, (3, 3)))
    u, v = cv2.split(flow * size)
    # Each cell's normal equations, for the whole flow and not for the step.
    xx, xy, yy, xe, ye = weight * np.array([xx, xy, yy, xe + xx * u + xy * v, ye + xy * u + yy * v])

    blocks = (np.array([xx, xy, xy, yy]).reshape(4, -1) @ CELL_PRODUCTS).reshape(2, 2, 3, 3)
    matrix = blocks.transpose(0, 2, 1, 3).reshape(6, 6) + np.eye(6)
    affine = np.linalg.solve(matrix, (np.array([xe, ye]).reshape(2, -1) @ CELLS).ravel())
    u, v = (affine.reshape(2, 3).astype(np.float32) @ CELLS.T).reshape(2, *xx.shape)

    terms = (xx, xy, yy, xe - xx * u - xy * v, ye - xy * u - yy * v)
    xx, xy, yy, xe, ye = (cv2.GaussianBlur(term, (7, 7), WINDOW) for term in terms)
    samples = 4 * math.pi * WINDOW**2 * frame.size / xx.size / 3
    prior = np.float32(1 / (samples * DEPARTURE**2))
    xx, yy = xx + prior, yy + prior
    determinant = xx * yy - xy * xy
    return np.asarray(cv2.merge([u + (yy * xe - xy * ye) / determinant, v + (xx * ye - xy * xe) / determinant]) / size)


def optical_flow(frame: Plane, average: Plane) -> tuple[Plane, bool]:
    """Between two planes of detail. Also returns whether they show unrelated views."""
    dense = dense_flow(frame, average)
    affine = affine_fit(dense)
    by_dense, by_affine = moved(average, dense), moved(average, affine)
    dense_error, affine_error = (cv2.blur(pooled(np.square(frame - each)), (3, 3)) for each in (by_dense, by_affine))
    use_dense = (dense_error < DENSE_ADVANTAGE * affine_error).view(np.uint8)
    ours, theirs = pooled(frame), pooled(by_affine)
    size, other_size = cv2.norm(ours), cv2.norm(theirs)
    # An average that has little detail left is of a plain view, or of noise, and is no sign of a cut.
    unrelated = np.vdot(ours, theirs) < UNRELATED * size * other_size and other_size > 0.5 * size
    aligned = cv2.copyTo(by_dense, cv2.resize(use_dense, frame.shape[::-1], interpolation=cv2.INTER_NEAREST), by_affine)
    return refined(frame, aligned, cv2.copyTo(dense, use_dense, affine)), bool(unrelated)


def estimate_motion(preview: Plane, average: Plane, black_level: float) -> Motion:
    flow, unrelated = optical_flow(detail_of(preview), detail_of(average))
    aligned = moved(average, flow)
    now, before = (cv2.max(pooled(plane, RATIO_GRID), 0.0) + 0.1 for plane in (preview, aligned))  # type: ignore[call-overload]
    ratio = now / before
    overall = median(ratio)
    ratio = cv2.GaussianBlur(ratio.clip(overall / LOCAL_RATIO, overall * LOCAL_RATIO), (3, 3), 0.8)
    signal_now, signal_before = (np.maximum(cells - black_level, 0) + 0.3 for cells in (now, before))
    step = math.log(median(signal_now / signal_before))
    scene_cut = unrelated or abs(step) > math.log(EXPOSURE_CUT)
    return Motion(flow, ratio, step, scene_cut, aligned * cv2.resize(ratio, aligned.shape[::-1]))
