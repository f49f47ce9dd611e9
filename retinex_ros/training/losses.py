"""The paper's losses, by equation, and SSIM. Pictures are [N, C, H, W], with white at 1; norms are means."""

import torch
from torch import Tensor

# Equation 7's ε: the contrast below which a place counts as flat.
FLAT = 0.01
# Equation 3's coefficient on the reflectance's gradient, as Wei et al. set it.
EDGE_SHARPNESS = 10


def gradients(planes: Tensor) -> tuple[Tensor, Tensor]:
    return planes.diff(dim=2), planes.diff(dim=3)


def blur(planes: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur, sampled about once a sigma. As two matrix products it is far cheaper than a convolution."""

    def windows(length: int) -> Tensor:
        places = torch.arange(length, dtype=planes.dtype, device=planes.device)
        return torch.softmax(-0.5 * ((places[:: round(sigma), None] - places) / sigma) ** 2, 1).clamp(min=1e-12)

    return windows(planes.shape[2]) @ (planes @ windows(planes.shape[3]).T)


def squared_error(estimate: Tensor, truth: Tensor) -> Tensor:
    return (estimate - truth).square().mean()


def gradient_error(estimate: Tensor, truth: Tensor) -> Tensor:
    down, across = gradients(estimate - truth)
    return down.square().mean() + across.square().mean()


def reconstruction(illumination: Tensor, reflectance: Tensor, image: Tensor) -> Tensor:
    """Equation 5, for one exposure."""
    return (illumination * reflectance - image).abs().mean()


def reflectance_consistency(dark_reflectance: Tensor, lit_reflectance: Tensor) -> Tensor:
    """Equation 6."""
    return (dark_reflectance - lit_reflectance).abs().mean()


def illumination_smoothness(illumination: Tensor, image: Tensor) -> Tensor:
    """Equation 7, for one exposure: the illumination may change only where the image does."""
    steps = zip(gradients(illumination), gradients(image.mean(1, keepdim=True)), strict=True)
    return torch.stack([(light.abs() / edge.abs().clamp(min=FLAT)).mean() for light, edge in steps]).sum()


def structure_aware_smoothness(illumination: Tensor, reflectance: Tensor) -> Tensor:
    """Equation 3's second term, for one exposure: the illumination may change only where the reflectance does."""
    steps = zip(gradients(illumination), gradients(reflectance.mean(1, keepdim=True)), strict=True)
    return torch.stack([(light.abs() * (-EDGE_SHARPNESS * edge.abs()).exp()).mean() for light, edge in steps]).sum()


def plain_decomposition(
    dark: tuple[Tensor, Tensor, Tensor],
    lit: tuple[Tensor, Tensor, Tensor],
    *,
    cross_weight: float,
    consistency_weight: float,
    smoothness_weight: float,
) -> Tensor:
    """Equations 2 and 3, from the illumination, reflectance and image of each exposure."""
    total = consistency_weight * reflectance_consistency(dark[1], lit[1])
    for (illumination, reflectance, image), (_, other_reflectance, _) in ((dark, lit), (lit, dark)):
        total = total + reconstruction(illumination, reflectance, image)
        total = total + cross_weight * reconstruction(illumination, other_reflectance, image)
        total = total + smoothness_weight * structure_aware_smoothness(illumination, reflectance)
    return total


def decomposition(
    dark: tuple[Tensor, Tensor, Tensor],
    lit: tuple[Tensor, Tensor, Tensor],
    *,
    consistency_weight: float,
    smoothness_weight: float,
) -> Tensor:
    """Equation 4, from the illumination, reflectance and image of each exposure."""
    total = consistency_weight * reflectance_consistency(dark[1], lit[1])
    for illumination, reflectance, image in (dark, lit):
        total = total + reconstruction(illumination, reflectance, image)
        total = total + smoothness_weight * illumination_smoothness(illumination, image)
    return total


def colour(restored: Tensor, truth: Tensor) -> Tensor:
    """Equation 9."""
    return blur(restored - truth, 3).square().mean()


def restoration(
    restored: Tensor, truth: Tensor, *, square_weight: float = 1, gradient_weight: float = 1, colour_weight: float = 1
) -> Tensor:
    """Equation 14, and with its first two weights at 1, equation 8."""
    return (
        square_weight * squared_error(restored, truth)
        + gradient_weight * gradient_error(restored, truth)
        + colour_weight * colour(restored, truth)
    )


def enhancement(enhanced: Tensor, truth: Tensor) -> Tensor:
    """Equations 10 and 15, which are the same."""
    return squared_error(enhanced, truth) + gradient_error(enhanced, truth)


def ssim(estimate: Tensor, truth: Tensor) -> Tensor:
    """Mean structural similarity, with Wang et al.'s window and constants."""
    mean, true_mean = blur(estimate, 1.5), blur(truth, 1.5)
    energy, product = mean.square() + true_mean.square(), mean * true_mean
    variance = blur(estimate.square() + truth.square(), 1.5) - energy
    covariance = blur(estimate * truth, 1.5) - product
    return ((2 * product + 0.01**2) * (2 * covariance + 0.03**2) / ((energy + 0.01**2) * (variance + 0.03**2))).mean()
