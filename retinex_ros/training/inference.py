"""Running a network in torch, through the code that runs its exported model."""

import torch

from retinex_ros.image import Frame
from retinex_ros.inference.session import Arrays
from retinex_ros.live.enhancer import new_stream
from retinex_ros.live.model import FORMAT
from retinex_ros.live.settings import Settings
from retinex_ros.networks.format_3 import Format3Graph, Format3Net
from retinex_ros.networks.graph import CpuGraph, FrameGraph, Outputs
from retinex_ros.networks.presets import Network
from retinex_ros.networks.published_graph import PublishedGraph
from retinex_ros.networks.retinex import RetinexNet

FORMAT_1_OUTPUTS = ("picture", "illumination", "gain", "next_exposure")


class TorchModel:
    """Stands in for a `Model`. The paper's networks, and 0.4.0's, keep no pixels, and so have format 1."""

    def __init__(self, network: Network | Format3Net, *, takes_planes: bool) -> None:
        self.format = FORMAT if isinstance(network, RetinexNet) else 1
        self.takes_planes = takes_planes and self.format == FORMAT
        self.output_names = Outputs._fields if self.format == FORMAT else FORMAT_1_OUTPUTS
        self.graph: PublishedGraph | Format3Graph | CpuGraph | FrameGraph
        if isinstance(network, RetinexNet):
            self.graph = CpuGraph(network) if takes_planes else FrameGraph(network)
        else:
            self.graph = Format3Graph(network) if isinstance(network, Format3Net) else PublishedGraph(network)
        self.device = next(network.parameters()).device
        self.graph.to(self.device)
        self.last_inputs: Arrays = {}
        self.size_multiple = network.architecture.size_multiple
        self.exposure_length = self.graph.exposure_length

    @torch.no_grad()
    def run(self, inputs: Arrays, *, prepare: bool = False) -> Arrays:
        self.last_inputs = inputs
        outputs = self.graph(*(torch.from_numpy(array).to(self.device) for array in inputs.values()))
        return {
            name: tensor.contiguous().cpu().numpy() for name, tensor in zip(self.output_names, outputs, strict=True)
        }


def enhance_still(network: Network | Format3Net, frame: Frame, settings: Settings) -> Frame:
    return new_stream(TorchModel(network, takes_planes=True)).process(frame, None, settings).picture
