"""A frame's black level, whether it shows a scene or only noise, and whether a lamp blinds the camera."""

import math

import cv2
import numpy as np

from retinex_ros.live.motion import median, pooled
from retinex_ros.live.yuv420 import Plane

GRID = (36, 24)
# Levels. A border that was added to the picture is darker than the first, and burnt-in text brighter than the second
# over the median.
BORDER, OVERLAY = 0.3, 24.0
# Bright things that cover more of the view than this are a scene.
CAPTION_SHARE = 0.06
# A floor under the first level is shadows that the camera has crushed, and no camera's black is above the second.
LOWEST_BLACK, HIGHEST_BLACK = 1.2, 24.0
# Cells within this share of the frame's range of the darkest, or within these levels at most, lie on its floor.
FLOOR_SHARE, FLOOR_LEVELS = 0.07, 0.7
# The floor is black once it covers this share of the frame. A surface in the dark is never as even.
PLATEAU = (0.04, 0.07)
# Broad shapes over fine ones, as multiples of what white noise gives. Noise that a camera has smeared stays under
# the first, and a scene is over the second.
ONLY_NOISE, CLEAR_SCENE = 1.15, 1.7
WHITE_NOISE_RATIO = 0.25
# Broad shapes of fewer levels than this are the sensor's own shading.
SHADING = 0.02
GAIN_FOR_NOISE, GAIN_FOR_SCENE = 1.5, 128.0
# Mean levels.
BLACK, DIM = 1.0, 32.0
# Seconds over which a measurement is smoothed, unless the clarity has changed by more than this.
SMOOTHING_TIME, SIGNIFICANT_CHANGE = 0.5, 0.5
# A lamp blinds the camera once this share of the view is white, and the median is under this level.
WHITE_SHARE, DAZZLED_MEDIAN = 0.02, 80.0


def ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def inside_border(preview: Plane) -> Plane:
    """A mask without a letterbox or a fisheye's corners, which are known by reaching all four corners."""
    border = preview < BORDER
    if not border[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        return np.ones(preview.shape, bool)
    inside = np.asarray(cv2.dilate(border.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    return inside if inside[::3, ::3].mean() > 0.3 else np.ones(preview.shape, bool)


def black_level_of(cells: Plane) -> float:
    """From the mean levels of some hundreds of cells. Where the camera saw nothing, they pile up on one level."""
    levels = np.sort(cells, axis=None)
    floor, top = float(levels[len(levels) // 100]), float(levels[9 * len(levels) // 10])
    plateau = np.searchsorted(levels, floor + min(FLOOR_SHARE * (top - floor), FLOOR_LEVELS)) / len(levels)
    possible = ramp(floor, LOWEST_BLACK, 2 * LOWEST_BLACK) * ramp(floor, 1.25 * HIGHEST_BLACK, HIGHEST_BLACK)
    return floor * possible * ramp(float(plateau), *PLATEAU)


def clarity_of(preview: Plane, usable: Plane) -> float:
    """From 0 for noise to 1 for a scene. Noise fades when it is averaged, and a scene's broad shapes do not."""
    if min(preview.shape) < 24 or np.count_nonzero(usable) < 0.3 * usable.size:
        return 1.0
    mask = usable.astype(np.float32)
    levels = preview * mask
    # Row noise has broad shapes too.
    levels -= mask * (levels.sum(1, keepdims=True) / (mask.sum(1, keepdims=True) + 1e-3))
    fine, fine_mean, broad, broad_mean = (cv2.blur(levels, (side, side)) for side in (3, 7, 12, 28))
    ratio = cv2.norm(broad, broad_mean) / (WHITE_NOISE_RATIO * cv2.norm(fine, fine_mean) + SHADING * levels.size**0.5)
    return ramp(ratio, ONLY_NOISE, CLEAR_SCENE)


class Meter:
    def __init__(self) -> None:
        self.black_level = self._clarity = self._level = 0.0
        self.blinded = False

    @property
    def gain_cap(self) -> float:
        return float(GAIN_FOR_NOISE * (GAIN_FOR_SCENE / GAIN_FOR_NOISE) ** self._clarity)

    @property
    def too_dark(self) -> bool:
        return self._level < BLACK or (self._level < DIM and self._clarity < 0.5)

    def measure(self, preview: Plane, average: Plane | None, elapsed: float | None, stated_black: float) -> None:
        """With the aligned `average`, fainter scenes show. A negative `stated_black` leaves it to be found."""
        inside = inside_border(preview)
        middle = median(preview[::3, ::3][inside[::3, ::3]])
        self.blinded = bool(np.count_nonzero(preview > 250) > WHITE_SHARE * preview.size and middle < DAZZLED_MEDIAN)
        if average is not None:
            preview = cv2.addWeighted(preview, 0.2, average, 0.8, 0)
        overlay = cv2.dilate((preview > middle + OVERLAY).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        usable = inside & ~overlay if np.count_nonzero(overlay) < CAPTION_SHARE * overlay.size else inside
        self._level = cv2.mean(preview, usable.view(np.uint8))[0]

        cells = pooled(preview, GRID)[pooled(inside.astype(np.float32), GRID) > 0.999]
        black_level, clarity = black_level_of(cells if cells.size else preview), clarity_of(preview, usable)
        rate = 1.0 if elapsed is None else 1 - math.exp(-elapsed / SMOOTHING_TIME)
        self.black_level = stated_black if stated_black >= 0 else rate * black_level + (1 - rate) * self.black_level
        rate = 1.0 if abs(clarity - self._clarity) > SIGNIFICANT_CHANGE else rate
        self._clarity = rate * clarity + (1 - rate) * self._clarity
