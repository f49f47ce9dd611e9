"""What the light modules minimise: the paper's losses, and end-to-end ones on the relit thumbnail."""

import torch
from torch import Tensor
from torch.nn import functional

from retinex_ros.networks.illumination import WHITE, log_brightest
from retinex_ros.networks.relighting import SATURATION, slope_and_lift, to_bgr, to_yuv
from retinex_ros.networks.retinex import RetinexNet
from retinex_ros.training import losses
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.thumbnails import SHIFT, Thumbnails

CONSISTENCY_WEIGHT = 0.1
SMOOTHNESS_WEIGHT = 0.02
# With R = S / I, equation 5 holds for any I. This keeps I near max RGB in its place.
ANCHOR_WEIGHT = 0.2
ENHANCEMENT_WEIGHT = 0.2
# By the side of the area that is averaged, in pairs of thumbnail pixels.
EXPOSURE_WEIGHTS = {1: 0.015, 4: 0.035}
SHAPE_WEIGHT = 0.035
# Errors of exposure and of shape below these shares of white earn little more.
GOOD_ENOUGH, SHAPE_GOOD_ENOUGH = 0.03, 0.015
# Overshoot past this is the highlight limit's work, not the light modules'.
BEYOND_WHITE = 1.5
# The decomposition learns fast, so to save time it learns from only this many samples of a batch.
DECOMPOSED = 2
# Of the difference in log gain between two views of one place.
AGREEMENT_WEIGHT = 0.5
VEIL_WEIGHT = 0.1


def exposure_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """The error in local mean grey.

    An error in each pixel's colour would be least when under-exposed. The logarithm makes this fall as each
    picture's PSNR rises, so that a few badly exposed pairs cannot outweigh the rest.
    """
    error = (estimate - truth).mean(1, keepdim=True)
    total = error.new_zeros(())
    for side, weight in EXPOSURE_WEIGHTS.items():
        squared = functional.avg_pool2d(error, side).square().mean((1, 2, 3))
        total = total + weight * (squared / GOOD_ENOUGH**2).log1p().mean()
    return total


def decomposition_loss(thumbnails: Tensor, illumination: Tensor) -> Tensor:
    """From dark thumbnails followed by their lit ones, and log I of each."""
    light, image = illumination.exp(), thumbnails / WHITE
    dark, lit = zip(light.chunk(2), (image / light).chunk(2), image.chunk(2), strict=True)
    paper = losses.decomposition(dark, lit, consistency_weight=CONSISTENCY_WEIGHT, smoothness_weight=SMOOTHNESS_WEIGHT)
    return paper + ANCHOR_WEIGHT * losses.squared_error(illumination, log_brightest(thumbnails))


def shape_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """The error that is left at the right exposure. Beside an error of exposure, blotches would cost almost nothing."""
    matched = estimate * (truth.mean((1, 2, 3), keepdim=True) / (estimate.mean((1, 2, 3), keepdim=True) + 1e-4))
    return SHAPE_WEIGHT * ((matched - truth).square().mean((1, 2, 3)) / SHAPE_GOOD_ENOUGH**2).log1p().mean()


def disagreement(log_gain: Tensor, second: Tensor, second_mask: Tensor) -> Tensor:
    """Between two cameras side by side, one of which may have a border or a caption."""
    difference = log_gain[: len(second), :, SHIFT:, SHIFT:] - second[..., :-SHIFT, :-SHIFT]
    return functional.avg_pool2d(difference * second_mask[..., :-SHIFT, :-SHIFT], 4).abs().mean()


def relit_and_lit(network: RetinexNet, batch: Thumbnails, log_gain: Tensor) -> tuple[Tensor, Tensor]:
    """At half the thumbnail's size, with white at 1."""
    luma, chroma = to_yuv(batch.dark).split([1, 2], 1)
    gain = log_gain.exp()
    slope, lift = slope_and_lift(gain, batch.dark)
    chroma = chroma + (chroma - network.colour_cast(batch.dark)) * SATURATION * (gain - 1)
    relit = torch.cat([luma * slope + lift, chroma], 1)
    relit, lit = (functional.avg_pool2d(thumbnails, 2) / WHITE for thumbnails in (relit, batch.lit))
    return to_bgr(relit).clamp(max=BEYOND_WHITE), lit


def veil_error(network: RetinexNet, batch: Thumbnails) -> Tensor:
    error: Tensor = network.veil(batch.dusty) - functional.avg_pool2d(batch.density, 8)
    return error.abs().mean()


def light_objective(network: RetinexNet, batch: Thumbnails, recipe: Recipe) -> Tensor:
    few = torch.cat([batch.dark[:DECOMPOSED], batch.lit[:DECOMPOSED]])
    seen, count = torch.cat([batch.dark, batch.second]), len(batch.dark)
    with torch.no_grad():
        illumination = network.decomposition(seen)
    log_gain, second_log_gain = network.enhancement(seen, illumination).split([count, len(batch.second)])
    few_lights = network.decomposition(few)
    # Equation 15, on the samples whose lit illumination is known.
    enhanced = (illumination[:count] + log_gain)[:DECOMPOSED].exp()
    paper = ENHANCEMENT_WEIGHT * losses.enhancement(enhanced, few_lights.chunk(2)[1].detach().exp())

    relit, lit = relit_and_lit(network, batch, log_gain)
    direct = exposure_loss(relit, lit) + shape_loss(relit, lit)
    direct = direct + AGREEMENT_WEIGHT * disagreement(log_gain, second_log_gain, batch.second_mask)
    return (
        decomposition_loss(few, few_lights)
        + paper
        + recipe.end_to_end * direct
        + VEIL_WEIGHT * veil_error(network, batch)
    )
