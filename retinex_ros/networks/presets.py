"""The network and the exported graph that an architecture stands for."""

from retinex_ros.networks.architecture import REALTIME, Architecture
from retinex_ros.networks.graph import FrameGraph
from retinex_ros.networks.published import PublishedNet
from retinex_ros.networks.published_graph import PublishedGraph
from retinex_ros.networks.retinex import RetinexNet

Network = RetinexNet | PublishedNet
Graph = FrameGraph | PublishedGraph


def network_of(architecture: Architecture) -> Network:
    return RetinexNet(architecture) if architecture.preset == REALTIME else PublishedNet(architecture)


def graph_of(network: Network) -> Graph:
    return FrameGraph(network) if isinstance(network, RetinexNet) else PublishedGraph(network)
