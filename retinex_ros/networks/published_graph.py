"""A published network behind the model's interface, which docs/formats.md specifies."""

import copy

import torch
from torch import Tensor, nn

from retinex_ros.networks.illumination import HALF_LEVEL, WHITE, make_thumbnail
from retinex_ros.networks.published import PublishedNet

# Keeps the gain finite where the illumination is 0.
DIMMEST = 1e-3


class PublishedGraph(nn.Module):
    """The paper has no shadow lift and no exposure over time, so those controls and the state do nothing."""

    exposure_length = 1

    def __init__(self, network: PublishedNet) -> None:
        super().__init__()
        self.network = network

    def to_fp16(self) -> "PublishedGraph":
        return copy.deepcopy(self).half()

    def forward(
        self, frame: Tensor, fraction: Tensor, exposure: Tensor, controls: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        network = self.network
        strength, brightness, max_gain = (controls[i] for i in range(3))
        image = ((frame.float() + fraction.float() / 256) / WHITE).permute(2, 0, 1).unsqueeze(0)
        components = network.decomposition(image.to(next(network.parameters()).dtype))
        illumination = components[1].float() + DIMMEST
        gain = torch.minimum(brightness * network.enhance(*components).float() / illumination, max_gain)
        product = network.restore(*components).float() * illumination * gain  # equation 16
        picture = (WHITE * (image + strength * (product - image)) + HALF_LEVEL).clamp(0.0, WHITE)
        maps = make_thumbnail(torch.cat([illumination, 1 + strength * (gain - 1)], 1))
        return picture[0].permute(1, 2, 0).to(torch.uint8), maps[0, 0], maps[0, 1], 0 * exposure
