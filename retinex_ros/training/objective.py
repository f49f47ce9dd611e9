"""What one training step minimises: the paper's losses, and end-to-end ones on the picture."""

import torch
from torch import Tensor
from torch.nn import functional

from retinex_ros.networks.blocks import resize
from retinex_ros.networks.illumination import WHITE, log_brightest
from retinex_ros.networks.retinex import Light, RetinexNet, highlight_rolloff
from retinex_ros.training import losses
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.samples import Batch

CONSISTENCY_WEIGHT = 0.1
SMOOTHNESS_WEIGHT = 0.02
# With R = S / I, equation 5 holds for any I. This keeps I near max RGB in its place.
ANCHOR_WEIGHT = 0.2
ENHANCEMENT_WEIGHT = 0.2
# By the side of the area that is averaged, in pairs of thumbnail pixels.
EXPOSURE_WEIGHTS = {1: 0.015, 4: 0.035}
SHAPE_WEIGHT = 0.035
# Dividing by less light than this would let the noise in black objects rule the reflectance losses.
DIMMEST_LIGHT = 0.2
# Errors of exposure and of shape below these shares of white earn little more.
GOOD_ENOUGH, SHAPE_GOOD_ENOUGH = 0.03, 0.015
# Overshoot past this is the highlight limit's work, not the light modules'.
BEYOND_WHITE = 1.5
# The decomposition learns fast, so to save time it learns from only this many samples of a batch.
DECOMPOSED = 2


def exposure_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """The error in local mean grey; finer tone and colour are the restoration's work.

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


def enhancement_loss(network: RetinexNet, batch: Batch, light: Light, lit_light: Tensor, end_to_end: float) -> Tensor:
    dark = batch.dark_thumbnail.clamp(min=0) + network.offset
    # Along the curve, the gain is exact at the illumination's own level and follows a square root around it.
    basis = (dark * WHITE * light.illumination.exp()).sqrt() if network.architecture.curve else dark
    relit = dark + (light.log_gain.exp() - 1) * basis
    relit = functional.avg_pool2d(relit, 2).clamp(max=BEYOND_WHITE * WHITE) / WHITE
    lit = functional.avg_pool2d(batch.lit_thumbnail + network.offset, 2) / WHITE
    paper = losses.enhancement((light.illumination + light.log_gain).exp(), lit_light.exp())
    return ENHANCEMENT_WEIGHT * paper + end_to_end * (exposure_loss(relit, lit) + shape_loss(relit, lit))


def picture_loss(restored: Tensor, lit: Tensor, lit_light: Tensor, recipe: Recipe) -> Tensor:
    restored, lit = (pixels.permute(0, 3, 1, 2).contiguous() / WHITE for pixels in (restored, lit))
    light = lit_light.clamp(min=DIMMEST_LIGHT)
    direct = (restored - lit).abs().mean() + recipe.ssim_weight * (1 - losses.ssim(restored, lit))
    return losses.restoration(restored / light, lit / light) + recipe.end_to_end * direct


def under_crop(thumbnail_map: Tensor, batch: Batch, side: int) -> Tensor:
    grid = functional.affine_grid(batch.placement, [len(batch.dark), 1, side, side], align_corners=False)
    return functional.grid_sample(thumbnail_map, grid, padding_mode="border", align_corners=False)


def objective(network: RetinexNet, batch: Batch, recipe: Recipe) -> Tensor:
    precision = torch.autocast(batch.dark.device.type, torch.bfloat16, enabled=recipe.bfloat16)
    few = torch.cat([batch.dark_thumbnail[:DECOMPOSED], batch.lit_thumbnail[:DECOMPOSED]])
    with precision:
        few_lights = network.decomposition(few)
        with torch.no_grad():
            lights = network.decomposition(torch.cat([batch.dark_thumbnail, batch.lit_thumbnail]))
        dark_light, lit_light = lights.chunk(2)
        log_gain = network.enhancement(batch.dark_thumbnail, dark_light)
    light = Light(dark_light, log_gain, batch.log_lift)

    with torch.no_grad():
        dark, lit = batch.dark + network.offset, batch.lit + network.offset
        blocks = network.blocks
        means = blocks.means(dark)
        *planes, crop_light = under_crop(torch.cat([*light, lit_light], 1), batch, means.shape[2]).chunk(4, 1)
        crop = Light(*planes)
        relit, log_gain = network.relight(dark, means, crop._replace(log_gain=crop.log_gain + crop.lift))
        target = lit * blocks.spread(highlight_rolloff(crop.lift, log_brightest(blocks.means(batch.lit))).exp())
        crop_light = resize((crop_light + crop.lift).exp(), lit.shape[1:3])
    with precision:
        restored = network.restore(relit, log_gain, crop)

    return (
        decomposition_loss(few, few_lights)
        + enhancement_loss(network, batch, light, lit_light, recipe.end_to_end)
        + picture_loss(restored, target.clamp(max=WHITE + network.offset), crop_light, recipe)
    )
