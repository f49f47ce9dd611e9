"""The improved Retinex-Net in its real-time form. docs/network.md maps it to the paper."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from retinex_ros.errors import RetinexError
from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.blocks import Blocks
from retinex_ros.networks.illumination import HALF_LEVEL, WHITE, Decomposition, IlluminationEnhancement, log_brightest
from retinex_ros.networks.restoration import Restoration

# How gradually gain gives way near white: it loses 2% at four fifths of white, and 7% at white.
SHOULDER = 0.14


def soft_excess(log_level: Tensor) -> Tensor:
    """max(log_level, 0) with its corner rounded. ONNX Runtime's Softplus is five times slower."""
    return (log_level + (log_level * log_level + SHOULDER**2).sqrt()) / 2


def highlight_rolloff(log_gain: Tensor, log_level: Tensor) -> Tensor:
    return torch.maximum(log_gain - soft_excess(log_gain + log_level), log_gain.clamp(max=0.0))


class Light(NamedTuple):
    """Planes [N, 1, h, w]. `lift` is the part of the log gain that the user's controls added."""

    illumination: Tensor
    log_gain: Tensor
    lift: Tensor


class RetinexNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.blocks = Blocks(architecture.block, architecture.size_multiple // architecture.block)
        self.decomposition = Decomposition(architecture.decomposition_width)
        self.enhancement = IlluminationEnhancement(
            architecture.enhancement_width, architecture.surround_widths, attention=architecture.attention
        )
        self.restoration = Restoration(architecture)
        # What `relight` expects to have been added to each level. A square root would be far too steep at black.
        self.offset = HALF_LEVEL if architecture.curve else 0.0

    def take_light_from(self, other: nn.Module) -> None:
        """Copy the weights of the two light modules, which take the longest to learn."""
        weights, own = other.state_dict(), self.state_dict()
        for name in (name for name in own if not name.startswith("restoration.")):
            if name not in weights or weights[name].shape != own[name].shape:
                raise RetinexError(f"the light modules cannot be taken over: the two networks differ in {name}")
            own[name].copy_(weights[name])

    def relight(self, pixels: Tensor, means: Tensor, light: Light) -> tuple[Tensor, Tensor]:
        """Equation 16 along the curve, from each block's mean colour and its light. Also returns the log gain used.

        A thumbnail's gain spills from a shadow onto the lit rock beside it, so each block takes only as much of it
        as fits below white.
        """
        log_level = log_brightest(means - self.offset)
        if not self.architecture.curve:
            log_gain = highlight_rolloff(light.log_gain, log_level)
            return pixels * self.blocks.spread(log_gain.exp().to(pixels.dtype)), log_gain

        added = light.log_gain.exp() - 1
        # How much of the light that is added at the illumination's level the square root adds at the block's own.
        reach = ((light.illumination - log_level) / 2).exp()
        log_gain = highlight_rolloff((1 + reach * added.relu()).log(), log_level)
        root = pixels.sqrt()
        factor = (log_gain.exp() - 1) * (log_level / 2).exp() * WHITE**0.5
        # In this order the pixels are not needed again, which leaves more room in the cache.
        return root * (root + self.blocks.spread(factor.to(pixels.dtype))), log_gain

    def restore(self, relit: Tensor, log_gain: Tensor, light: Light, dimming: Tensor | float = 1.0) -> Tensor:
        """The gain says how much the noise has grown. Without the lift, the controls would be undone as an error."""
        restored: Tensor = self.restoration(relit, torch.cat([log_gain, light.lift], 1), dimming)
        return restored
