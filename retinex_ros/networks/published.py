"""The paper's three networks, at full resolution. docs/papers.md says where it leaves a choice.

Pictures and components are [N, C, H, W], with white at 1.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.architecture import IMPROVED, PLAIN, Architecture
from retinex_ros.networks.attention import ChannelAttention
from retinex_ros.networks.illumination import layer, pooled
from retinex_ros.networks.layers import near_zero_init, resize, u_net


def five_layers(inputs: int, width: int, outputs: int) -> nn.Sequential:
    hidden = (layer(width, width) for _ in range(3))
    return nn.Sequential(layer(inputs, width), *hidden, near_zero_init(nn.Conv2d(width, outputs, 3, padding=1)))


class PublishedDecomposition(nn.Module):
    """The decomposition: five convolutions give both R and I."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = five_layers(4, width, 4)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        components = torch.sigmoid(self.layers(torch.cat([image, image.amax(1, keepdim=True)], 1)).to(image.dtype))
        return components[:, :3], components[:, 3:]


class MultiScaleEnhancement(nn.Module):
    """The nine-layer enhancement: one convolution, three down, three up, one that joins the scales, and one more."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = layer(4, width)
        self.down = nn.ModuleList(layer(width, width, stride=2) for _ in range(3))
        self.up = nn.ModuleList(layer(width, width) for _ in range(3))
        self.last = nn.Sequential(nn.Conv2d(3 * width, width, 1), near_zero_init(nn.Conv2d(width, 1, 3, padding=1)))

    def forward(self, components: Tensor) -> Tensor:
        skips, scales = [self.first(components)], []
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        for up in self.up:
            features = up(functional.interpolate(features, scale_factor=2.0)) + skips.pop()
            scales.append(resize(features, components.shape[2:]))
        logits: Tensor = self.last(torch.cat(scales, 1))
        return logits


class AttentionEnhancement(nn.Module):
    """Figure 7's enhancement: six convolutions, with channel attention after the fourth."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.before = nn.Sequential(layer(4, width), *(layer(width, width) for _ in range(3)))
        self.attention = ChannelAttention(width, hidden=width)
        self.after = nn.Sequential(layer(width, width), near_zero_init(nn.Conv2d(width, 1, 3, padding=1)))

    def forward(self, components: Tensor) -> Tensor:
        features = self.before(components)
        logits: Tensor = self.after(features * self.attention(*pooled(features)))
        return logits


class LeeFilter(nn.Module):
    """Plain Retinex-Net's correction to R, which is not learned: Lee's filter, stronger where there was less light."""

    WINDOW = 5
    # The deviation of a camera's noise: one level.
    NOISE = 1 / 255

    def forward(self, components: Tensor) -> Tensor:
        def mean(planes: Tensor) -> Tensor:
            return functional.avg_pool2d(planes, self.WINDOW, 1, self.WINDOW // 2, count_include_pad=False)

        reflectance, illumination = components[:, :3].float(), components[:, 3:].float()
        towards_mean, noise = mean(reflectance) - reflectance, self.NOISE / (illumination + self.NOISE)
        return towards_mean * (noise * noise / (noise * noise + mean(towards_mean * towards_mean)))


class PublishedNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        preset = architecture.preset
        top = architecture.widths[0]
        self.decomposition = PublishedDecomposition(architecture.decomposition_width)
        enhancement = MultiScaleEnhancement if preset in (PLAIN, IMPROVED) else AttentionEnhancement
        self.enhancement = enhancement(architecture.enhancement_width)
        self.restoration: nn.Module
        if preset == PLAIN:
            self.restoration = LeeFilter()
        elif preset == IMPROVED:
            self.restoration = five_layers(4, top, 3)
        else:
            levels = u_net(architecture.widths, attention=architecture.attention)
            self.restoration = nn.Sequential(
                layer(4, top), levels, layer(top, top), near_zero_init(nn.Conv2d(top, 3, 3, padding=1))
            )

    def restore(self, reflectance: Tensor, illumination: Tensor) -> Tensor:
        correction: Tensor = self.restoration(torch.cat([reflectance, illumination], 1))
        return reflectance + correction.to(reflectance.dtype)

    def enhance(self, reflectance: Tensor, illumination: Tensor) -> Tensor:
        return torch.sigmoid(self.enhancement(torch.cat([reflectance, illumination], 1)).to(illumination.dtype))
