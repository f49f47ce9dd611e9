"""The whole per-frame computation, as it is exported. docs/formats.md specifies its inputs and outputs."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.blocks import resize
from retinex_ros.networks.exposure_filter import STATE_LENGTH, filter_exposure
from retinex_ros.networks.illumination import HALF_LEVEL, THUMBNAIL, WHITE
from retinex_ros.networks.retinex import Light, RetinexNet

# Illumination below this counts as shadow. Each stop below it is given back by this share, up to this gain.
LOG_SHADOW = math.log(70 / WHITE)
SHADOW_SLOPE = 0.75
LOG_SHADOW_GAIN = math.log(6)


def make_thumbnail(means: Tensor) -> Tensor:
    """ONNX's Resize cannot antialias on TensorRT, so sample at twice the size and average."""
    return functional.avg_pool2d(resize(means, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1])), 2)


def shadow_log_gain(illumination: Tensor) -> Tensor:
    """The least gain that a shadow gets. Paired photographs alone teach a network to leave black passages black."""
    return (SHADOW_SLOPE * (LOG_SHADOW - illumination)).clamp(0.0, LOG_SHADOW_GAIN)


class FrameGraph(nn.Module):
    exposure_length = STATE_LENGTH

    def __init__(self, network: RetinexNet) -> None:
        super().__init__()
        self.network = network

    def to_fp16(self) -> "FrameGraph":
        """A copy with the full-size work in fp16, where 255 levels at the greatest gain still fit.

        The light modules stay in fp32: they are small, take logarithms and means, and carry the exposure along.
        """
        graph = copy.deepcopy(self)
        graph.network.blocks.half()
        graph.network.restoration.half()
        return graph

    def forward(
        self, frame: Tensor, fraction: Tensor, exposure: Tensor, controls: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        network = self.network
        strength, brightness, max_gain, shadow_lift, adaptation = (controls[i] for i in range(5))
        precision = network.restoration.reader.dtype
        pixels = (frame.to(precision) + (fraction.to(precision) / 256 + network.offset)).unsqueeze(0)
        means = network.blocks.means(pixels).float()
        thumbnail = make_thumbnail(means) - network.offset

        illumination = network.decomposition(thumbnail)
        chosen_gain = network.enhancement(thumbnail, illumination)
        chosen_gain, exposure = filter_exposure(exposure, illumination, chosen_gain, adaptation)
        log_gain = torch.maximum(chosen_gain, shadow_lift * shadow_log_gain(illumination))
        log_gain = strength * torch.minimum(log_gain + brightness.log().relu(), max_gain.log())
        # Taken away along the curve, light would leave dark detail at black.
        dimming = (strength * brightness.log().clamp(max=0.0)).exp()

        light = Light(*(resize(plane, means.shape[2:]) for plane in (illumination, log_gain, log_gain - chosen_gain)))
        restored = network.restore(*network.relight(pixels, means, light), light, dimming)
        # A cast truncates, and half a level makes it round.
        rounded = restored if network.offset else restored + HALF_LEVEL
        picture = rounded.clamp(0.0, WHITE).reshape(frame.shape).to(torch.uint8)
        return picture, illumination.exp()[0, 0], dimming * log_gain.exp()[0, 0], exposure
