"""Reflectance restoration: a U-Net with attention, on blocks of pixels."""

import math
from itertools import pairwise, product
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.attention import Cbam
from retinex_ros.networks.blocks import block_rows, read_blocks, write_blocks
from retinex_ros.networks.illumination import WHITE, near_zero_init

# Restoration fades in with the gain, up to this one, so that what needs no light is left exactly as it was.
FULLY_RESTORED = math.log(1.5)


def layer(inputs: int, outputs: int, *, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU(inplace=True))


class Level(nn.Module):
    """One level of the U-Net below the top, around the levels below it. The output has the input's shape.

    A `deep` level, as in the paper, has one more convolution on each side.
    """

    def __init__(self, above: int, width: int, below: nn.Module, *, deep: bool) -> None:
        super().__init__()
        self.down = nn.Sequential(layer(above, width, stride=2))
        self.below = below
        if deep:
            self.down.append(layer(width, width))
            self.up = nn.Sequential(layer(width, width), nn.Conv2d(width, above, 1))
        else:
            self.up = nn.Sequential(nn.Conv2d(width, above, 3, padding=1))

    def forward(self, features: Tensor) -> Tensor:
        coarse: Tensor = functional.interpolate(self.up(self.below(self.down(features))), scale_factor=2.0)
        return features + coarse


def u_net(widths: tuple[int, ...], *, attention: bool, deep: bool = True) -> nn.Module:
    """From and to features of the first width."""
    levels: nn.Module = Cbam(widths[-1]) if attention else nn.Identity()
    for width, above in pairwise(reversed(widths)):
        levels = Level(above, width, levels, deep=deep)
    return levels


def cosine_basis(block: int, count: int) -> Tensor:
    """The `count` smoothest orthonormal patterns of a block, [count, block, block, 3]; zero beyond the last.

    Colour patterns rank as if they were two steps finer than grey ones, since pictures carry less detail in colour.
    """
    waves = torch.cos(torch.pi / block * torch.arange(block)[:, None] * (torch.arange(block) + 0.5))
    colours = torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]])
    order = sorted(product(range(block), range(block), range(3)), key=lambda e: math.hypot(*e[:2]) + 2.1 * bool(e[2]))
    basis = torch.zeros(count, block, block, 3)
    for pattern, (down, across, colour) in zip(basis, order, strict=False):
        pattern += waves[down, :, None, None] * waves[across, None, :, None] * colours[colour]
        pattern /= pattern.norm()
    return basis


def repeated(plane: Tensor, times: int) -> Tensor:
    """From [N, 1, h, w] to [N, h, w, times]. ONNX Runtime repeats by a product faster than it broadcasts."""
    return plane.squeeze(1).unsqueeze(3) @ plane.new_ones(1, times)


class Restoration(nn.Module):
    """Removes noise and colour error from the relit pixels R x Î [N, H, W, 3], in levels that may pass 255.

    It reads each block as a few patterns, turns each up or down by a gate, as a Wiener filter would, and corrects
    them. Then it chooses how much of the result to blend in: where there is no noise, every detail passes through.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.block = architecture.block
        top = architecture.widths[0]
        # The reader and the writer start as a transform and its inverse, so the U-Net has only the change to learn.
        basis = cosine_basis(self.block, top)
        # The mean is scaled down and the rest up, so that all features start at about the same size.
        scale = torch.tensor([0.3] + [2.0] * (top - 1)).reshape(-1, 1, 1, 1)
        # The reader overlaps the neighbouring blocks by a pixel, which hides the seams.
        self.reader = nn.Parameter(functional.pad(basis * scale, (0, 0, 1, 1, 1, 1)))
        self.writer = nn.Parameter((basis / scale).transpose(0, 1).flatten(2).contiguous())
        self.noise_level = near_zero_init(nn.Conv2d(2, top, 1))
        self.levels = u_net(architecture.widths, attention=architecture.attention, deep=False)
        self.last = nn.Sequential(nn.Conv2d(top, top, 3, padding=1), nn.LeakyReLU(0.1, inplace=True))
        self.correction = near_zero_init(nn.Conv2d(top, top, 1))
        self.blend = nn.Conv2d(top, 1, 1)
        self.gates = near_zero_init(nn.Conv2d(top, top, 1))

    def forward(self, relit: Tensor, conditioning: Tensor, dimming: Tensor | float = 1.0) -> Tensor:
        """`conditioning` [N, 2, h, w] is the log gain and the lift. The result is scaled by `dimming`."""
        # Scales go into the small matrices, since each pass over the frame costs a thirtieth of its time.
        patterns = read_blocks(relit, self.reader / WHITE, self.block)
        last = self.last(self.levels(patterns + self.noise_level(conditioning.to(relit.dtype))))
        # Inside the bias, the 1 costs no pass over the features.
        gates = functional.conv2d(last, self.gates.weight, cast(Tensor, self.gates.bias) + 1)
        denoised = (patterns.to(relit.dtype) * gates + self.correction(last)).to(relit.dtype).permute(0, 2, 3, 1)
        with torch.autocast(relit.device.type, enabled=False):  # bfloat16 cannot hold 256 levels and their fractions
            fade = (conditioning[:, :1] / FULLY_RESTORED).clamp(0.0, 1.0)
            blend = dimming * fade * torch.sigmoid(self.blend(last.to(relit.dtype)))
            kept = repeated((dimming - blend).to(relit.dtype), 3 * self.block).flatten(2).unsqueeze(2)
            blend = repeated(blend.to(relit.dtype), denoised.shape[3])
            denoised_pixels = write_blocks(denoised * blend, self.writer * WHITE)
        return (block_rows(relit, self.block) * kept + denoised_pixels).reshape(relit.shape)
