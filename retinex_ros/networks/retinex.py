"""The improved Retinex-Net in its real-time form. docs/network.md maps it to the paper."""

from torch import nn

from retinex_ros.errors import RetinexError
from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.colour_cast import ColourCast
from retinex_ros.networks.dehazing import VeilEstimator
from retinex_ros.networks.fusion import Fusion
from retinex_ros.networks.illumination import Decomposition, IlluminationEnhancement
from retinex_ros.networks.restoration import Restoration

# The two halves learn apart, since neither reads what the other makes.
HALVES = {"restoration": ("fusion", "restoration"), "light": ("veil", "colour_cast", "decomposition", "enhancement")}


class RetinexNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.fusion = Fusion()
        self.restoration = Restoration(architecture)
        self.veil = VeilEstimator()
        self.colour_cast = ColourCast()
        self.decomposition = Decomposition(architecture.decomposition_width)
        self.enhancement = IlluminationEnhancement(
            architecture.enhancement_width, architecture.surround_widths, attention=architecture.attention
        )

    def parameters_of(self, half: str) -> list[nn.Parameter]:
        return [parameter for name in HALVES[half] for parameter in self.get_submodule(name).parameters()]

    def take_light_from(self, other: nn.Module) -> None:
        weights, own = other.state_dict(), self.state_dict()
        for name in (name for name in own if name.partition(".")[0] in HALVES["light"]):
            if name not in weights or weights[name].shape != own[name].shape:
                raise RetinexError(f"the light modules cannot be taken over: the two networks differ in {name}")
            own[name].copy_(weights[name])
