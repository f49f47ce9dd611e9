"""CGNet's generator: a U-Net that turns a noise code into one Retinex component. See docs/refinement.md."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.attention import ChannelAttention
from retinex_ros.networks.layers import resize

CODE_CHANNELS = 8
# The paper gives no widths. These are RetinexDIP's, which it extends: doubling from the first, up to the second.
NARROWEST, WIDEST = 8, 128


def normalised(inputs: int, outputs: int, side: int) -> list[nn.Module]:
    """A fit has one image and no later inference, so there are no running statistics to keep."""
    convolution = nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs, track_running_stats=False)]


class DualConvolution(nn.Module):
    """With `residual`, the paper's RBDConv: a convolution and a normalisation carry the input past the two."""

    def __init__(self, inputs: int, outputs: int, *, residual: bool) -> None:
        super().__init__()
        self.main = nn.Sequential(*normalised(inputs, outputs, 3), nn.ReLU(True), *normalised(outputs, outputs, 3))
        self.branch = nn.Sequential(*normalised(inputs, outputs, 1)) if residual else None

    def forward(self, features: Tensor) -> Tensor:
        main = self.main(features)
        return functional.relu(main if self.branch is None else main + self.branch(features))


class Recalibration(nn.Module):
    """The paper's CAM: each channel is weighted by what its mean and its maximum say of the whole picture."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.attention = ChannelAttention(channels, hidden=max(channels // 4, 4))

    def forward(self, features: Tensor) -> Tensor:
        pooled = features.mean((2, 3), keepdim=True), functional.adaptive_max_pool2d(features, 1)
        weighted: Tensor = features * self.attention(*pooled)
        return weighted


class Level(nn.Module):
    """One resolution of the U-Net, around the `depth` - 1 coarser ones: [N, inputs, h, w] to [N, width, h, w]."""

    def __init__(self, inputs: int, width: int, depth: int, *, residual: bool, attention: bool) -> None:
        super().__init__()
        self.encoder = DualConvolution(inputs, width, residual=residual)
        self.below: nn.Module | None = None
        if depth > 1:
            wider = min(2 * width, WIDEST)
            down, self.skip = (Recalibration(width) if attention else nn.Identity() for _ in range(2))
            coarser = Level(width, wider, depth - 1, residual=residual, attention=attention)
            self.below = nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), down, coarser)
            self.decoder = DualConvolution(width + wider, width, residual=False)

    def forward(self, features: Tensor) -> Tensor:
        own: Tensor = self.encoder(features)
        if self.below is not None:
            own = self.decoder(torch.cat([self.skip(own), resize(self.below(own), own.shape[2:])], 1))
        return own


class Generator(nn.Module):
    """From a code [N, 8, h, w] to the logits [N, channels, h, w] of a component."""

    def __init__(self, channels: int, depth: int, *, residual: bool, attention: bool) -> None:
        super().__init__()
        self.levels = Level(CODE_CHANNELS, NARROWEST, depth, residual=residual, attention=attention)
        self.head = nn.Conv2d(NARROWEST, channels, 1)

    def forward(self, code: Tensor) -> Tensor:
        logits: Tensor = self.head(self.levels(code))
        return logits
