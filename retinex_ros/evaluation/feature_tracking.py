"""What a stream of pictures is like for SLAM, and for the eye."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from retinex_ros.image import Frame

# ORB-SLAM's count, and the low threshold that it falls back to, so that a dark picture has its best chance.
FEATURES, CORNER_THRESHOLD = 1000, 7
# Pixels from where the geometry says that a match should be.
TOLERANCE = 1.5
# Chance alone fits a geometry to about this many matches.
MIN_INLIERS = 20


def ransac_inliers(before: Frame, now: Frame) -> Frame:
    """Which matches fit one camera motion. One that only stands or turns has a homography, but no epipoles."""
    if len(now) >= MIN_INLIERS:
        homography = cv2.findHomography(before, now, cv2.RANSAC, TOLERANCE)
        fundamental = cv2.findFundamentalMat(before, now, cv2.FM_RANSAC, TOLERANCE, 0.999)
        masks = [mask.ravel() > 0 for model, mask in (homography, fundamental) if model is not None]
        if masks and (best := max(masks, key=np.count_nonzero)).sum() >= max(MIN_INLIERS, 0.15 * len(now)):
            return best
    return np.zeros(len(now), bool)


class FeatureTracker:
    """Follows one run of consecutive pictures."""

    def __init__(self) -> None:
        self._orb = cv2.ORB.create(FEATURES, fastThreshold=CORNER_THRESHOLD)
        self._last: tuple[Frame, Any, Frame] | None = None
        self._levels: deque[float] = deque(maxlen=3)

    def scores(self, grey: Frame) -> dict[str, float]:
        found, descriptors = self._orb.detectAndCompute(grey, None)  # type: ignore[call-overload]
        points = np.array([point.pt for point in found], np.float32).reshape(-1, 2)
        lengths = np.ones(len(found))
        scores = {}
        if self._last:
            earlier_points, earlier_descriptors, earlier_lengths = self._last
            matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
            matches = matcher.match(earlier_descriptors, descriptors) if len(points) and len(earlier_points) else ()
            before, now = np.array([(match.queryIdx, match.trainIdx) for match in matches], int).reshape(-1, 2).T
            kept = ransac_inliers(earlier_points[before], points[now])
            lengths[now[kept]] += earlier_lengths[before[kept]]
            scores["matches"] = float(kept.sum())
            scores["track_length"] = float(lengths[now[kept]].mean()) if kept.any() else 0
        self._last = points, descriptors, lengths
        self._levels.append(float(grey.mean()))
        if len(self._levels) == 3:
            first, middle, last = self._levels
            # A steady change in the light is not flicker.
            scores["flicker"] = 100 * abs(middle - (first + last) / 2) / max(middle, 1)
        return scores
