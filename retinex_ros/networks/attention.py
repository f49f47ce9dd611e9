"""Channel attention, spatial attention and the two in series (equations 11 to 13)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ChannelAttention(nn.Module):
    """Equation 11, from features that the caller has pooled: [N, C, h, w] twice, to weights in (0, 1)."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.shared = nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))

    def forward(self, average: Tensor, maximum: Tensor) -> Tensor:
        return torch.sigmoid(self.shared(average) + self.shared(maximum))


class SpatialAttention(nn.Module):
    """Equation 12: [N, C, h, w] to weights [N, 1, h, w] in (0, 1)."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        pooled = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return torch.sigmoid(self.convolution(pooled))


class Cbam(nn.Module):
    """Equation 13.

    Channels are pooled over a sliding window, not the whole picture, so that a training crop and an 8K frame give
    like weights, and a lamp in one corner cannot change the denoising in another.
    """

    WINDOW = 5

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = ChannelAttention(channels, hidden=16)
        self.spatial = SpatialAttention()

    def forward(self, features: Tensor) -> Tensor:
        window = (self.WINDOW, 1, self.WINDOW // 2)
        average = functional.avg_pool2d(features, *window, count_include_pad=False)
        features = features * self.channel(average, functional.max_pool2d(features, *window))
        weighted: Tensor = features * self.spatial(features)
        return weighted
