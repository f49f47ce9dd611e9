"""Enhancing a still in torch, as the exported model does."""

import torch
from torch import Tensor

from retinex_ros.image import Frame, crop_to_shape
from retinex_ros.live.model import to_model
from retinex_ros.live.settings import Settings
from retinex_ros.networks.presets import Graph


def still_inputs(graph: Graph, frame: Frame, settings: Settings) -> tuple[Tensor, ...]:
    pixels = to_model(frame, graph.network.architecture.size_multiple)
    inputs = (*map(torch.from_numpy, pixels), torch.zeros(graph.exposure_length), torch.tensor(settings.controls(1.0)))
    return tuple(tensor.to(next(graph.parameters()).device) for tensor in inputs)


def enhance_still(graph: Graph, frame: Frame, settings: Settings) -> Frame:
    with torch.no_grad():
        return crop_to_shape(graph(*still_inputs(graph, frame, settings))[0].cpu().numpy(), frame.shape)
