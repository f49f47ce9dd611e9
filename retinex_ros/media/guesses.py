"""What no message states, found from the pixels: the bits in use in a 16-bit word, and the range of YUV."""

import cv2
import numpy as np

from retinex_ros.image import Frame

SENSOR_DEPTHS = (10, 12, 14, 16)
WHITE = 65535
# Hot pixels and glints may be this share of a frame, or this many of the samples that are looked at.
STRAY_SHARE, STRAY_SAMPLES = 0.002, 2
# Each frame that goes on showing something is trusted for this many that do not.
FRAMES_TRUSTED = 10
# Limited range is 16 to 235. Noise and sharpening take single pixels far past that, but not the mean of a block.
# Each entry is a block's side, and the least and the greatest mean that such a block may have.
LIMITED_BLOCKS = ((8, 11, 245), (32, 14, 245))
STRAY_BLOCK_SHARE = 0.005


class Belief:
    """Something that only some frames show, as a dark scene does not show a sensor's top bits.

    It outlasts its evidence in proportion to how much there was, so a glitch is soon forgotten and a habit is not.
    """

    def __init__(self, *, frames_after_one: int = 0) -> None:
        self._frames_after_one = frames_after_one
        self._credit = 0
        self._shown_before = True

    def holds(self, *, shown: bool) -> bool:
        held = shown or self._credit > 0
        if shown:
            self._credit += FRAMES_TRUSTED if self._shown_before else self._frames_after_one
        elif held:
            self._credit -= 1
        self._shown_before = shown
        return held


def depth_shown(samples: Frame) -> int | None:
    """The least depth that holds all but a few samples. None for a flat frame, which would fit any."""
    # An odd stride meets every colour of a mosaic.
    stride = 5 if samples.size > 10**5 else 1
    some = samples[::stride, ::stride].ravel()
    # Some cameras mark a saturated pixel so, whatever their depth.
    some = some[some != WHITE]
    if not some.size or some.min() == some.max():
        return None
    strays = max(STRAY_SHARE * some.size, STRAY_SAMPLES)
    # A driver may have scaled the samples up, by a shift or by repeating a byte.
    odd = min(np.count_nonzero(some & 15), np.count_nonzero(some % 257))
    if odd <= min(strays, np.count_nonzero(some) // 2):
        return 16
    return next(depth for depth in SENSOR_DEPTHS if np.count_nonzero(some > 2**depth - 1) <= strays)


class BitDepth:
    """One camera's. `stated` is 0 to find it."""

    def __init__(self, stated: int = 0) -> None:
        self._stated = stated
        self._at_least = {depth: Belief() for depth in SENSOR_DEPTHS}
        self._found = 0
        self.bits = stated or 16

    def scaled(self, samples: Frame) -> Frame:
        """With white at the top of the type, and any sample above white clipped."""
        if samples.dtype != np.uint16:
            return samples
        self.bits = self._stated or self._find(samples)
        if self.bits == 16:
            return samples
        return cv2.addWeighted(samples, WHITE / (2**self.bits - 1), samples, 0, 0).reshape(samples.shape)

    def _find(self, samples: Frame) -> int:
        if shown := depth_shown(samples):
            self._found = max(depth for depth, belief in self._at_least.items() if belief.holds(shown=shown >= depth))
        level = int(samples.min())
        if self._found or not (level % 16 and level % 257):
            return self._found or 16
        return next(depth for depth in SENSOR_DEPTHS if not level >> depth)


def shows_full_range(luma: Frame) -> bool:
    means, side_before = luma, 1
    for side, least, greatest in LIMITED_BLOCKS:
        factor, side_before = side // side_before, side
        rows, columns = (max(length // factor, 1) for length in means.shape[:2])
        means = cv2.resize(means[: rows * factor, : columns * factor], (columns, rows), interpolation=cv2.INTER_AREA)
        if np.count_nonzero((means < least) | (means > greatest)) > STRAY_BLOCK_SHARE * means.size:
            # A buffer that was never filled is no picture.
            return bool(means.any())
    return False
