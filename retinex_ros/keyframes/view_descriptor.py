"""How sharp a frame is and how much its view differs from another's, cheaply and whatever the noise or exposure."""

from typing import NamedTuple

import cv2
import numpy as np

from retinex_ros.image import Array, Frame, to_grey
from retinex_ros.keyframes.levels import as_levels, blurred, downsample_to, stabilize_variance

MAX_SIDE = 400
PATTERN = (64, 48)
# Light noise is spread over all scales, but a pattern's pixel averages most of it away. Coarse detail weaker than this
# share of the finest is faded out as noise.
NOISE_SHARE = 0.25
# The same for what a lamp's smooth glow or a JPEG's rounding leaves in an empty view.
MIN_DETAIL_ENERGY = 0.03**2
# The pattern's mean square nears 1 where the whole view has detail, and stays under 0.2 for noise.
MIN_SCENE_DETAIL = 0.25
# Broad shapes over coarse detail: noise stays under this even when it is smeared.
BROAD_SHARE = 0.6
# The pan, as a share of the view, that counts as a change of 1.
FULL_PAN = 0.2


class ViewDescriptor(NamedTuple):
    sharpness: float
    # Coarse detail, with the same weight in lit and dark parts.
    pattern: Array
    # Whether it has broad shapes, as scenes do and even smeared noise does not.
    has_broad_shapes: bool

    @classmethod
    def of(cls, frame: Frame) -> "ViewDescriptor":
        small = stabilize_variance(as_levels(downsample_to(to_grey(frame), MAX_SIDE)))
        sharpness = cv2.norm(small, blurred(small, 1), cv2.NORM_L2SQR) / small.size
        coarse = cv2.resize(downsample_to(small, 2 * PATTERN[0]), PATTERN, interpolation=cv2.INTER_AREA)
        broad = blurred(coarse, 3)
        detail = blurred(coarse, 0.6) - broad
        pattern = detail / np.sqrt(cv2.blur(detail**2, (9, 9)) + NOISE_SHARE * sharpness + MIN_DETAIL_ENERGY)
        return cls(sharpness, pattern, bool(broad.std() > BROAD_SHARE * detail.std()))

    def has_scene(self, before: "ViewDescriptor | None") -> bool:
        """False for a covered lens, a black passage or a blank wall. Unlike noise, a texture was there `before`."""
        detailed = np.square(self.pattern).mean() > MIN_SCENE_DETAIL
        return bool(detailed and (self.has_broad_shapes or (before and not self.differs_from(before, 0.5))))

    def differs_from(self, earlier: "ViewDescriptor", change: float) -> bool:
        """Whether no small pan, such as a shaking camera makes, brings the two views within `change` of each other."""
        across, down = (round(FULL_PAN * change * side) for side in PATTERN)
        correlation = cv2.matchTemplate(self.pattern, earlier.pattern[down:-down, across:-across], cv2.TM_CCORR_NORMED)
        return bool(correlation.max() < 1 - change)
