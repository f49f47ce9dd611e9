"""The CGNet paper's losses, equations 1 to 7. Planes are [1, C, H, W], with white at 1; norms are means."""

from typing import NamedTuple

from torch import Tensor

from retinex_ros.refine.settings import RefineSettings


class Losses(NamedTuple):
    total: float
    reconstruction: float
    consistency: float
    reflectance: float
    smoothness: float


def gradients(planes: Tensor) -> list[Tensor]:
    """|∇|, downwards and across."""
    return [planes.diff(dim=axis).abs() for axis in (2, 3)]


def brightest(image: Tensor) -> Tensor:
    """Equation 3."""
    return image.amax(1, keepdim=True)


def losses(illumination: Tensor, reflectance: Tensor, image: Tensor, settings: RefineSettings) -> list[Tensor]:
    """Equation 7's total, and then equations 1, 2, 4 and 5, as in `Losses`."""
    edges = [gradient.mean(1, keepdim=True) for gradient in gradients(reflectance)]
    # Equation 6's weights are held fixed in the gradient, or the reflectance would be paid for inventing edges.
    weights = [(-edge.detach()).exp() for edge in edges]
    down, across = (gradient * weight for gradient, weight in zip(gradients(illumination), weights, strict=True))
    reconstruction = (illumination * reflectance - image).square().mean()
    consistency = (illumination - brightest(image)).abs().mean()
    variation = edges[0].mean() + edges[1].mean()
    smoothness = down.mean() + across.mean()
    total = (
        reconstruction
        + settings.consistency_weight * consistency
        + settings.reflectance_weight * variation
        + settings.smoothness_weight * smoothness
    )
    return [total, reconstruction, consistency, variation, smoothness]
