"""Reflectance restoration: a U-Net with attention, which takes the noise that is left out of the running average."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.blocks import COEFFICIENTS, BlockTransform, Planes, band_means
from retinex_ros.networks.fusion import CERTAIN, LEAST_NOISE
from retinex_ros.networks.layers import box_blur, fixed_convolution, near_zero_init, resize, u_net

LUMA_DETAIL = [each for each in COEFFICIENTS[3:] if each[0] == 0]
COARSE_DETAIL = [each for each in LUMA_DETAIL if sum(each[1:]) <= 2]
FINE_DETAIL = [each for each in LUMA_DETAIL if each not in COARSE_DETAIL]
CHROMA_DETAIL = [each for each in COEFFICIENTS[3:] if each not in LUMA_DETAIL]
# In blocks. Shapes some times wider than this hold no noise to speak of, and pass by the network.
BASE_CELL = 4
CONDITIONS = 8


def repeated(plane: Tensor, channels: int) -> Tensor:
    """ONNX Runtime keeps a convolution's result in its fast layout, which a broadcast would have to leave."""
    return fixed_convolution(plane, plane.new_ones(channels, 1, 1, 1))


class Restoration(nn.Module):
    """It gates each coefficient, as a Wiener filter would, and corrects it.

    It reads them over their local magnitude, which divides out the illumination: one network serves every level.
    """

    bands: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        top, count = architecture.widths[0], len(COEFFICIENTS)
        bands = band_means(COEFFICIENTS, COARSE_DETAIL, FINE_DETAIL, CHROMA_DETAIL)
        self.register_buffer("bands", bands, persistent=False)
        self.transform = BlockTransform()
        self.first = nn.Conv2d(count, top, 1, bias=False)
        self.conditioning = nn.Conv2d(CONDITIONS, top, 1)
        self.levels = u_net(architecture.widths, attention=architecture.attention, deep=False)
        self.last = nn.Sequential(
            nn.Conv2d(top, top, 3, padding=1, groups=top), nn.Conv2d(top, top, 1), nn.LeakyReLU(0.1, inplace=True)
        )
        self.gates = nn.Conv2d(top, count, 1)
        self.correction = near_zero_init(nn.Conv2d(top, count, 1, bias=False))

    def analyse(self, average: Planes, means: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The broad shapes, the coefficients without them, `History.texture`, and the magnitude of three bands."""
        base = resize(box_blur(functional.avg_pool2d(means, BASE_CELL), 3), means.shape[2:])
        detail = self.transform(average, base)
        energies = fixed_convolution(detail * detail, self.bands) + LEAST_NOISE**2
        return base, detail, box_blur(energies[:, :1], 3).sqrt(), energies[:, 1:].sqrt()

    def forward(
        self, average: Planes, means: Tensor, frames: Tensor, noise: Tensor, cast: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """From the average, its `block_means` and its history, to each block's samples and `History.texture`.

        A colour `cast` [N, 3, h, w] is taken off here, where that costs no pass over the samples.
        """
        precision, width = self.first.weight.dtype, self.first.out_channels
        base, detail, texture, bands = self.analyse(average, means)
        deviation, scale = frames.rsqrt(), 1 / texture
        relative = (torch.cat([bands, noise * deviation], 1) * scale).clamp(max=CERTAIN)
        absolute = torch.cat([texture, base[:, :1].relu() / 32 + LEAST_NOISE], 1).log() / 2
        conditions = torch.cat([relative, absolute, deviation], 1).to(precision)
        detail = detail.to(precision)
        features = self.first(detail) * repeated(scale.to(precision), width) + self.conditioning(conditions)
        features = self.last(self.levels(features))
        correction = self.correction(features * repeated(texture.to(precision), width))
        denoised = detail * torch.sigmoid(self.gates(features)) + correction
        return self.transform.samples(denoised.float(), base if cast is None else base - cast), texture
