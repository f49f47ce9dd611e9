"""The network that an architecture stands for."""

from retinex_ros.networks.architecture import REALTIME, Architecture
from retinex_ros.networks.published import PublishedNet
from retinex_ros.networks.retinex import RetinexNet

Network = RetinexNet | PublishedNet


def network_of(architecture: Architecture) -> Network:
    return RetinexNet(architecture) if architecture.preset == REALTIME else PublishedNet(architecture)
