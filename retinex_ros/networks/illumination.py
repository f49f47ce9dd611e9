"""The two modules that see only a thumbnail: decomposition and illumination enhancement.

Thumbnails are [N, 3, 48, 72] in levels 0 to 255. Illumination is a natural logarithm, 0 at white.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.attention import ChannelAttention
from retinex_ros.networks.layers import box_blur, near_zero_init, resize

THUMBNAIL = (48, 72)
WHITE = 255.0
# About the log illumination of a well-lit scene. Inputs are centred on it, and gain pivots on it.
LOG_LIT = -0.9
# Added to each level. It keeps black finite, and it is the error that rounding to 8 bits leaves anyway.
HALF_LEVEL = 0.5


def log_level(levels: Tensor) -> Tensor:
    return torch.log((levels + HALF_LEVEL) / WHITE)


def log_brightest(planes: Tensor) -> Tensor:
    return log_level(planes.amax(1, keepdim=True))


def layer(inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation), nn.LeakyReLU(0.1, inplace=True))


def make_thumbnail(means: Tensor) -> Tensor:
    """ONNX's Resize cannot antialias on TensorRT, so sample at twice the size and average."""
    return functional.avg_pool2d(resize(means, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1])), 2)


def pooled(features: Tensor) -> list[Tensor]:
    return [features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)]


def guided_upsample(guide: Tensor, coefficients: Tensor) -> Tensor:
    """slope x guide + offset, from coarse `coefficients` [N, 2, h, w], as in a guided filter."""
    coefficients = resize(coefficients.float().contiguous(), THUMBNAIL)
    return coefficients[:, :1] * guide + coefficients[:, 1:]


class Decomposition(nn.Module):
    """Five convolutions refine log(max RGB) into log I [N, 1, 48, 72]. The reflectance is R = S / I."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = (layer(width, width) for _ in range(3))
        self.layers = nn.Sequential(
            layer(4, width, stride=2), *hidden, near_zero_init(nn.Conv2d(width, 2, 3, padding=1))
        )

    def forward(self, thumbnail: Tensor) -> Tensor:
        brightest = log_brightest(thumbnail)
        texture = brightest - functional.avg_pool2d(brightest, 5, 1, 2, count_include_pad=False)
        return brightest - guided_upsample(
            texture, self.layers(torch.cat([log_level(thumbnail), brightest], 1) - LOG_LIT)
        )


class Surround(nn.Module):
    """Adds to features [N, C, h, w] what a U-Net of coarser levels finds around them.

    Only from the shape of the light across the whole view can a dark object be told from a dim corner.
    """

    def __init__(self, above: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        width, *coarser = widths
        self.down = nn.Sequential(layer(above, width, stride=2), layer(width, width))
        self.below = Surround(width, tuple(coarser)) if coarser else GlobalContext(width)
        self.up = nn.Sequential(layer(width, width), nn.Conv2d(width, above, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features + resize(self.up(self.below(self.down(features))), features.shape[2:])


class GlobalContext(nn.Module):
    """Shifts features by what their means and maxima say."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shift = nn.Sequential(
            nn.Conv2d(2 * width, 2 * width, 1), nn.LeakyReLU(0.1), nn.Conv2d(2 * width, width, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        shift: Tensor = self.shift(torch.cat(pooled(features), 1))
        return features + shift


class IlluminationEnhancement(nn.Module):
    """Six convolutions, with channel attention after the fourth, give the log gain, log Î - log I."""

    def __init__(self, width: int, surround_widths: tuple[int, ...], *, attention: bool) -> None:
        super().__init__()
        self.width = width
        self.before = nn.Sequential(layer(4, width, stride=2), *(layer(width, width, dilation=d) for d in (1, 2, 3)))
        self.surround = Surround(width, surround_widths) if surround_widths else None
        self.attention = ChannelAttention(width, hidden=2 * width) if attention else None
        self.after = nn.Sequential(layer(width, width), near_zero_init(nn.Conv2d(width, 2, 3, padding=1)))
        # A learned histogram of levels and colours. The meter turns all that is pooled into two shifts.
        self.histogram = nn.Sequential(nn.Conv2d(4, width, 1), nn.LeakyReLU(0.1, inplace=True))
        self.meter = nn.Sequential(
            nn.Conv2d(3 * width, 4 * width, 1), nn.LeakyReLU(0.1), near_zero_init(nn.Conv2d(4 * width, width + 2, 1))
        )

    def coefficients(self, thumbnail: Tensor, illumination: Tensor) -> Tensor:
        scene = torch.cat([log_level(thumbnail) - illumination, illumination - LOG_LIT], 1)
        first = self.before[0](scene)
        features = self.before[1:](first)
        if self.surround is not None:
            features = features + self.surround(first)
        # Sliced, because the gradient of a strided 1x1 convolution crashes torch's CPU build at some widths.
        histogram = self.histogram(scene[..., ::2, ::2]).mean((2, 3), keepdim=True)
        mean, maximum = pooled(features)
        if self.attention is not None:
            features = features * self.attention(mean, maximum)
        feature_shift, coefficient_shift = self.meter(torch.cat([mean, maximum, histogram], 1)).split(
            [self.width, 2], 1
        )
        features = self.after[0](features + feature_shift)
        coefficients: Tensor = self.after[1](features).float() + coefficient_shift
        return coefficients

    def forward(self, thumbnail: Tensor, illumination: Tensor) -> Tensor:
        """A gain that followed the illumination's sharp edges would move them."""
        coefficients = self.coefficients(*(functional.avg_pool2d(planes, 2) for planes in (thumbnail, illumination)))
        return guided_upsample(LOG_LIT - box_blur(illumination, 3), coefficients)
