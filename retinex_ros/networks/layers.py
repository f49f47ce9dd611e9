"""Small pieces that several networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.attention import Cbam


def resize(planes: Tensor, size: tuple[int, ...]) -> Tensor:
    resized: Tensor = functional.interpolate(planes, size=size, mode="bilinear")
    return resized


def box_blur(planes: Tensor, side: int) -> Tensor:
    return functional.avg_pool2d(planes, side, 1, side // 2, count_include_pad=False)


def fixed_convolution(planes: Tensor, kernel: Tensor, stride: int = 1) -> Tensor:
    """Never in mixed precision: bfloat16 cannot hold 256 levels and their fractions."""
    with torch.autocast(planes.device.type, enabled=False):
        return functional.conv2d(planes, kernel, stride=stride)


def near_zero_init(convolution: nn.Conv2d) -> nn.Conv2d:
    """Make a layer start near zero, so that training starts from the estimate that the layer corrects."""
    for parameter in convolution.parameters():
        parameter.data *= 0.05
    return convolution


def relu_layer(inputs: int, outputs: int, *, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU(inplace=True))


class Level(nn.Module):
    """One level of the U-Net below the top, around the levels below it. The output has the input's shape.

    A `deep` level, as in the paper, has one more convolution on each side.
    """

    def __init__(self, above: int, width: int, below: nn.Module, *, deep: bool) -> None:
        super().__init__()
        self.down = nn.Sequential(relu_layer(above, width, stride=2))
        self.below = below
        if deep:
            self.down.append(relu_layer(width, width))
            self.up = nn.Sequential(relu_layer(width, width), nn.Conv2d(width, above, 1))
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
