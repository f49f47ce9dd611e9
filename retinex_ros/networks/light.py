"""The two modules that see only a thumbnail: decomposition and illumination enhancement.

Thumbnails are [N, 3, 48, 72] in levels 0 to 255. Illumination is a natural logarithm, 0 at white.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.attention import ChannelAttention
from retinex_ros.networks.blocks import resize

THUMBNAIL = (48, 72)
WHITE = 255.0
# About the log illumination of a well-lit scene. Inputs are centred on it, and gain pivots on it.
LOG_LIT = -0.9


def log_level(levels: Tensor) -> Tensor:
    """The offset keeps black finite; it is the error that rounding to 8 bits leaves anyway."""
    return torch.log((levels + 0.5) / WHITE)


def log_brightest(planes: Tensor) -> Tensor:
    return log_level(planes.amax(1, keepdim=True))


def layer(inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation), nn.LeakyReLU(0.1, inplace=True))


def shrunk(convolution: nn.Conv2d) -> nn.Conv2d:
    """Make a layer start near zero, so that training starts from the estimate that the layer corrects."""
    for parameter in convolution.parameters():
        parameter.data *= 0.05
    return convolution


def follow(guide: Tensor, line: Tensor) -> Tensor:
    """slope x guide + offset, from a coarse `line` [N, 2, h, w]: a result with the edges of the finer guide."""
    line = resize(line.float(), THUMBNAIL)
    return line[:, :1] * guide + line[:, 1:]


class Decomposition(nn.Module):
    """Five convolutions refine log(max RGB) into log I [N, 1, 48, 72]. The reflectance is R = S / I."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = (layer(width, width) for _ in range(3))
        self.layers = nn.Sequential(layer(4, width, stride=2), *hidden, shrunk(nn.Conv2d(width, 2, 3, padding=1)))

    def forward(self, thumbnail: Tensor) -> Tensor:
        brightest = log_brightest(thumbnail)
        texture = brightest - functional.avg_pool2d(brightest, 5, 1, 2, count_include_pad=False)
        return brightest - follow(texture, self.layers(torch.cat([log_level(thumbnail), brightest], 1) - LOG_LIT))


class IlluminationEnhancement(nn.Module):
    """Six convolutions, with channel attention after the fourth, give the log gain: log Î - log I.

    The `context` [N, 3 * width, 1, 1] of pooled features is all that one part of the frame knows of the far parts.
    The module comes in two halves so that a stream can smooth the context over time between them.
    """

    def __init__(self, width: int, *, attention: bool) -> None:
        super().__init__()
        self.width, self.context_length = width, 3 * width
        self.before = nn.Sequential(layer(4, width, stride=2), *(layer(width, width, dilation=d) for d in (1, 2, 3)))
        self.attention = ChannelAttention(width, hidden=2 * width) if attention else None
        self.after = nn.Sequential(layer(width, width), shrunk(nn.Conv2d(width, 2, 3, padding=1)))
        # A learned histogram of levels and colours, and from the context, shifts of the features and of the line.
        self.histogram = nn.Sequential(nn.Conv2d(4, width, 1), nn.LeakyReLU(0.1, inplace=True))
        self.meter = nn.Sequential(
            nn.Conv2d(self.context_length, 4 * width, 1), nn.LeakyReLU(0.1), shrunk(nn.Conv2d(4 * width, width + 2, 1))
        )

    def observe(self, thumbnail: Tensor, illumination: Tensor) -> tuple[Tensor, Tensor]:
        """Return the local features and their context."""
        scene = torch.cat([log_level(thumbnail) - illumination, illumination - LOG_LIT], 1)
        features = self.before(scene)
        # Sliced, because the gradient of a strided 1x1 convolution crashes torch's CPU build at some widths.
        histogram = self.histogram(scene[..., ::2, ::2])
        pooled = (features.mean((2, 3)), features.amax((2, 3)), histogram.mean((2, 3)))
        return features, torch.cat(pooled, 1)[..., None, None]

    def forward(self, illumination: Tensor, features: Tensor, context: Tensor) -> Tensor:
        if self.attention is not None:
            features = features * self.attention(*context.chunk(3, 1)[:2])
        feature_shift, line_shift = self.meter(context).split([self.width, 2], 1)
        return follow(LOG_LIT - illumination, self.after(features + feature_shift).float() + line_shift)
