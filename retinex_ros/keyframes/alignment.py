"""Warping a frame's neighbours onto it, by dense optical flow."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from retinex_ros.image import Array, Frame, to_grey
from retinex_ros.keyframes.levels import as_levels, blurred, downsample_to, stabilize_variance

# Motion is measured on a copy no longer than the first. OpenCV's flow needs the second on each side.
MAX_SIDE, MIN_SIDE = 800, 64
# Levels out of 255 for one deviation of the detail, which leaves room for four.
CONTRAST = 32


def high_pass(frame: Frame) -> Array:
    """Without the finest noise, and without the lamp's own pattern, which moves with the camera."""
    small = stabilize_variance(downsample_to(as_levels(to_grey(frame)), MAX_SIDE))
    small = cv2.resize(small, [max(side, MIN_SIDE) for side in small.shape[::-1]])
    return cv2.subtract(blurred(small, 0.8), cv2.blur(small, (31, 31)))


def aligned(reference: Frame, neighbours: Sequence[Frame]) -> Iterator[tuple[Array, Array]]:
    """Each neighbour's levels as seen from the reference, and a mask that is 1 where it was in view."""
    target, size = high_pass(reference), reference.shape[1::-1]
    scale = CONTRAST / (float(target.std()) + 1e-3)

    def in_8_bits(plane: Array) -> Frame:
        return cv2.addWeighted(plane, scale, plane, 0, 128, dtype=cv2.CV_8U)

    target = in_8_bits(target)
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    optical_flow.setFinestScale(1)
    optical_flow.setPatchSize(12)
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    to_full_size = np.diag(np.divide(size, target.shape[::-1]))
    for neighbour in neighbours:
        flow = optical_flow.calc(target, in_8_bits(high_pass(neighbour)), None)  # type: ignore[call-overload]
        positions = cv2.add(grid, cv2.resize(cv2.transform(flow, to_full_size), size))
        in_view = np.minimum(cv2.inRange(positions, np.array([-0.5, -0.5]), np.subtract(size, 0.5)), 1)
        # Bilinear sampling would soften the merge.
        warped = cv2.remap(as_levels(neighbour), positions, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        yield warped, in_view
