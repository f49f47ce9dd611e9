"""Between YUV 4:2:0 planes and the cosine transform of their 4x4 blocks, in which the restoration works."""

import math
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.layers import fixed_convolution

BLOCK = 4
# Each coefficient's plane (Y, U or V) and its frequencies down and across. The three means come first.
COEFFICIENTS = sorted(
    (
        (plane, down, across)
        for plane, side in enumerate((BLOCK, BLOCK // 2, BLOCK // 2))
        for down, across in product(range(side), repeat=2)
    ),
    key=lambda coefficient: coefficient[1:] != (0, 0),
)


class Planes(NamedTuple):
    """Luma [N, 1, H, W] in levels 0 to 255, and chroma [N, 2, H / 2, W / 2] around 0."""

    luma: Tensor
    chroma: Tensor


def cosine(side: int, frequency: int) -> Tensor:
    """With a mean square of 1."""
    wave = torch.cos(math.pi / side * frequency * (torch.arange(side) + 0.5))
    return wave * math.sqrt(2) if frequency else wave


def band_means(*bands: list[tuple[int, int, int]]) -> Tensor:
    """The kernel of a 1x1 convolution that averages the coefficients of each band."""
    rows = [[(coefficient in band) / len(band) for coefficient in COEFFICIENTS] for band in bands]
    return torch.tensor(rows)[..., None, None]


def block_means(planes: Planes) -> Tensor:
    """Y, U and V, [N, 3, H / 4, W / 4]."""
    # ONNX Runtime pools so few channels on one thread, but convolves them on all.
    luma = fixed_convolution(planes.luma, planes.luma.new_full((1, 1, BLOCK, BLOCK), 1 / BLOCK**2), BLOCK)
    return torch.cat([luma, functional.avg_pool2d(planes.chroma, BLOCK // 2)], 1)


def from_samples(samples: Tensor) -> Planes:
    luma, chroma = samples.split([BLOCK**2, len(COEFFICIENTS) - BLOCK**2], 1)
    return Planes(functional.pixel_shuffle(luma, BLOCK), functional.pixel_shuffle(chroma, BLOCK // 2))


class BlockTransform(nn.Module):
    """From planes to coefficients, and from those to each block's samples. Both are [N, 24, H / 4, W / 4], in levels.

    Samples are 16 of Y, 4 of U and 4 of V, each row by row. The picture leaves the graph so, because on a CPU,
    laying it out as planes there costs more than relighting it does.
    """

    luma_basis: Tensor
    chroma_basis: Tensor
    synthesis: Tensor
    coefficient_means: Tensor

    def __init__(self) -> None:
        super().__init__()
        luma = torch.zeros(len(COEFFICIENTS), 1, BLOCK, BLOCK)
        chroma = torch.zeros(len(COEFFICIENTS), 2, BLOCK // 2, BLOCK // 2)
        for index, (plane, down, across) in enumerate(COEFFICIENTS):
            pattern = chroma[index, plane - 1] if plane else luma[index, 0]
            pattern += torch.outer(cosine(len(pattern), down), cosine(len(pattern), across))
        kernels = {
            "luma_basis": luma / BLOCK**2,
            "chroma_basis": chroma / (BLOCK // 2) ** 2,
            "synthesis": torch.cat([luma.flatten(1), chroma.flatten(1)], 1).T[..., None, None].contiguous(),
            "coefficient_means": torch.eye(len(COEFFICIENTS), 3)[..., None, None],
        }
        for name, kernel in kernels.items():
            self.register_buffer(name, kernel, persistent=False)

    def forward(self, planes: Planes, base: Tensor) -> Tensor:
        """`base` [N, 3, h, w] is taken off each block first."""
        luma = fixed_convolution(planes.luma, self.luma_basis, BLOCK)
        chroma = fixed_convolution(planes.chroma, self.chroma_basis, BLOCK // 2)
        return luma + chroma + fixed_convolution(base, -self.coefficient_means)

    def samples(self, coefficients: Tensor, base: Tensor) -> Tensor:
        return fixed_convolution(coefficients, self.synthesis) + fixed_convolution(base, self.synthesis[:, :3])


def scaled_by_block(planes: Tensor, factor: Tensor) -> Tensor:
    """Each block of luma or chroma times its `factor` [N, 1, h, w]."""
    count, channels, height, width = planes.shape
    side = BLOCK if channels == 1 else BLOCK // 2
    rows = functional.interpolate(factor, scale_factor=(1.0, float(side))).unsqueeze(3)
    return (planes.reshape(count, channels, -1, side, width) * rows).reshape(count, channels, height, width)
