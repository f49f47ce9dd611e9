"""Warping a frame's neighbours onto it, by dense optical flow."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from retinex_ros.keyframes.levels import Frame, Plane, as_levels, blurred, grey, halved_to, steadied

# Motion is measured on a copy no longer than the first. OpenCV's flow needs the second on each side.
LONGEST, SHORTEST = 800, 64
# Levels out of 255 for one deviation of the detail, which leaves room for four.
CONTRAST = 32


def detail(frame: Frame) -> Plane:
    """Without the finest noise, and without the lamp's own pattern, which moves with the camera."""
    small = steadied(halved_to(as_levels(grey(frame)), LONGEST))
    small = cv2.resize(small, [max(side, SHORTEST) for side in small.shape[::-1]])
    return cv2.subtract(blurred(small, 0.8), cv2.blur(small, (31, 31)))


def aligned(reference: Frame, neighbours: Sequence[Frame]) -> Iterator[tuple[Plane, Plane]]:
    """Each neighbour's levels as seen from the reference, and a mask that is 1 where it was in view."""
    target, size = detail(reference), reference.shape[1::-1]
    scale = CONTRAST / (float(target.std()) + 1e-3)

    def in_8_bits(plane: Plane) -> Frame:
        return cv2.addWeighted(plane, scale, plane, 0, 128, dtype=cv2.CV_8U)

    target = in_8_bits(target)
    finder = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    finder.setFinestScale(1)
    finder.setPatchSize(12)
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    to_full_size = np.diag(np.divide(size, target.shape[::-1]))
    for neighbour in neighbours:
        flow = finder.calc(target, in_8_bits(detail(neighbour)), None)  # type: ignore[call-overload]
        places = cv2.add(grid, cv2.resize(cv2.transform(flow, to_full_size), size))
        seen = np.minimum(cv2.inRange(places, np.array([-0.5, -0.5]), np.subtract(size, 0.5)), 1)
        # Bilinear sampling would soften the merge.
        yield cv2.remap(as_levels(neighbour), places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), seen  # type: ignore[call-overload]
