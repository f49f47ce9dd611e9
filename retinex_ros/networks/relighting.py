"""Equation 16, as a smooth slope and offset on each pixel. A curve would move edges, and with them a tag's range."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.live.yuv420 import TO_YUV
from retinex_ros.networks.blocks import BLOCK
from retinex_ros.networks.illumination import WHITE
from retinex_ros.networks.layers import box_blur, fixed_convolution, resize

# A camera's tone curve is steep near black, so a dark frame has more contrast than a lit one. Detail and colour get
# these shares of the gain that is added, and the rest goes to the local mean.
CONTRAST, SATURATION = 0.5, 0.45
# The local mean counts for at most this multiple of a cell's own level, or lit rock would glow into a passage.
MOST_GLOW = 3.0
# Added light gives way as a cell's brightest colour nears this level.
HIGHLIGHT = 248.0
# A neighbour counts as this share of its level. With all of it, small lamps would get dark rings.
SPILL = 0.55
# At this many levels above black, half of the added colour is left out: there it is mostly the sensor's own cast.
COLOURLESS = 0.5
TO_BGR = torch.linalg.inv(torch.from_numpy(TO_YUV)).tolist()


def to_bgr(yuv: Tensor) -> Tensor:
    return fixed_convolution(yuv, yuv.new_tensor(TO_BGR)[..., None, None])


def to_yuv(bgr: Tensor) -> Tensor:
    return fixed_convolution(bgr, bgr.new_tensor(TO_YUV.tolist())[..., None, None])


def to_luma(bgr: Tensor) -> Tensor:
    return fixed_convolution(bgr, bgr.new_tensor(TO_YUV[:1].tolist())[..., None, None])


def slope_and_lift(gain: Tensor, thumbnail: Tensor, contrast: Tensor | float = CONTRAST) -> tuple[Tensor, Tensor]:
    """The factor on each pixel and the level added to it, which together give the local mean its `gain`."""
    slope = 1 + contrast * (gain - 1)
    return slope, (gain - slope) * box_blur(to_luma(thumbnail), 3)


class Light(NamedTuple):
    """Planes [N, 1, h, w] that relight a level to (level - floor) x slope + lift."""

    floor: Tensor
    slope: Tensor
    lift: Tensor


def interpolation_kernel(side: int) -> Tensor:
    """[side x side, 1, 3, 3]: what each sample of a block takes from the block and its neighbours, bilinearly."""
    weights = functional.interpolate(torch.eye(3)[None], scale_factor=side, mode="linear")[0, :, side:-side].T
    return torch.einsum("yi,xj->yxij", weights, weights).reshape(-1, 1, 3, 3)


def limited(light: Light, means: Tensor, peak: Tensor, max_gain: Tensor) -> Tensor:
    """From the light, mean YUV and peak luma of small cells, to their slopes for luma and chroma, and luma's offset.

    A thumbnail's gain spills from a shadow onto the lit rock beside it, so each cell takes what fits below white.
    """
    level = (means[:, :1] - light.floor).relu()
    brightest = (to_bgr(means).amax(1, keepdim=True) + peak - means[:, :1] - light.floor).relu()
    # A cell's factors are interpolated into its neighbours, so they have a say too.
    brightest = torch.maximum(brightest, SPILL * functional.max_pool2d(brightest, 3, 1, 1))
    darkest = -functional.max_pool2d(-level, 3, 1, 1)
    lift = torch.minimum(light.lift, (MOST_GLOW / CONTRAST - MOST_GLOW) * light.slope * level)
    lift = torch.minimum(lift, (max_gain - light.slope) * darkest)
    excess = ((light.slope - 1) * brightest + lift) / (HIGHLIGHT - brightest).clamp(min=1.0)
    # A smooth min(1, 1 / excess), which takes 2% off at four fifths of the room.
    share = (1 + excess.clamp(max=1e3).square().square().square()).sqrt().sqrt().rsqrt()
    added = share * (light.slope - 1)
    colour = added * (SATURATION / CONTRAST) * level / (level + COLOURLESS)
    return torch.cat([1 + added, 1 + colour, share * lift - (1 + added) * light.floor], 1)


class Relighting(nn.Module):
    slopes: Tensor
    offsets: Tensor
    rounding: Tensor

    def __init__(self) -> None:
        super().__init__()
        luma, chroma = interpolation_kernel(BLOCK), interpolation_kernel(BLOCK // 2).repeat(2, 1, 1, 1)
        luma_only = torch.cat([luma, 0 * chroma])
        buffers = {
            "slopes": torch.cat([luma_only, torch.cat([0 * luma, chroma])], 1),
            "offsets": luma_only,
            # A cast truncates, and half a level makes it round.
            "rounding": torch.tensor([0.5] * len(luma) + [128.5] * len(chroma)),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, samples: Tensor, factors: Tensor) -> Tensor:
        """From each block's samples and the `limited` factors, to levels that are ready to be cast to uint8."""
        padded = functional.pad(resize(factors, samples.shape[2:]), (1, 1, 1, 1), mode="replicate")
        slopes, offset = padded.split([2, 1], 1)
        relit = samples * functional.conv2d(slopes, self.slopes)
        return (relit + functional.conv2d(offset, self.offsets, self.rounding)).clamp(0.0, WHITE)
