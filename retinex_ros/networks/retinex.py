"""The improved Retinex-Net in its real-time form. docs/network.md maps it to the paper."""

import torch
from torch import Tensor, nn

from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.blocks import Blocks
from retinex_ros.networks.light import Decomposition, IlluminationEnhancement, log_brightest
from retinex_ros.networks.restoration import Restoration

# How gradually gain gives way near white: it loses 2% at four fifths of white, and 7% at white.
SHOULDER = 0.14


def soft_excess(log_level: Tensor) -> Tensor:
    """max(log_level, 0) with its corner rounded. ONNX Runtime's Softplus is five times slower."""
    return (log_level + (log_level * log_level + SHOULDER**2).sqrt()) / 2


class RetinexNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.blocks = Blocks(architecture.block)
        self.decomposition = Decomposition(architecture.decomposition_width)
        self.enhancement = IlluminationEnhancement(
            architecture.enhancement_width, architecture.surround_widths, attention=architecture.attention
        )
        self.restoration = Restoration(architecture.block, architecture.widths, attention=architecture.attention)

    def relight(self, pixels: Tensor, means: Tensor, log_gain: Tensor) -> tuple[Tensor, Tensor]:
        """Equation 16, R x Î = S x gain, from each block's mean colour and log gain. Also returns the gain used.

        A thumbnail's gain spills from a shadow onto the lit rock beside it, so each block takes only as much of it
        as fits below white.
        """
        overshoot = soft_excess(log_gain + log_brightest(means))
        log_gain = torch.maximum(log_gain - overshoot, log_gain.clamp(max=0.0))
        return self.blocks.multiply(pixels, log_gain.exp().to(pixels.dtype)), log_gain.to(pixels.dtype)
