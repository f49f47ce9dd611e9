"""What one training step minimises: the paper's losses, and end-to-end ones on the picture."""

import torch
from torch import Tensor
from torch.nn import functional

from retinex_ros.networks.light import WHITE, log_brightest
from retinex_ros.networks.retinex import RetinexNet
from retinex_ros.training import losses
from retinex_ros.training.samples import Batch

CONSISTENCY_WEIGHT = 0.1
SMOOTHNESS_WEIGHT = 0.02
# With R = S / I, equation 5 holds for any I. This keeps I near max RGB in its place.
ANCHOR_WEIGHT = 0.2
ENHANCEMENT_WEIGHT = 0.5
# By the side of the area that is averaged, in thumbnail pixels.
EXPOSURE_WEIGHTS = {2: 0.015, 8: 0.035}
SSIM_WEIGHT = 1.0
# Dividing by less light than this would let the noise in black objects rule the reflectance losses.
DIMMEST_LIGHT = 0.2
# An exposure error below this share of white earns little more.
GOOD_ENOUGH = 0.03
# Overshoot past this is the highlight limit's work, not the light modules'.
BEYOND_WHITE = 1.5
# The decomposition learns fast, so to save time it learns from only this many samples of a batch.
DECOMPOSED = 2


def exposure_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """The error in local mean grey; finer tone and colour are the restoration's work.

    An error in each pixel's colour would be least when under-exposed. The logarithm makes this fall as each
    picture's PSNR rises, so that a few badly exposed pairs cannot outweigh the rest.
    """
    error = estimate - truth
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


def enhancement_loss(
    batch: Batch, dark_light: Tensor, lit_light: Tensor, log_gain: Tensor, end_to_end: float
) -> Tensor:
    dark, lit = (thumbnail.mean(1, keepdim=True) / WHITE for thumbnail in (batch.dark_thumbnail, batch.lit_thumbnail))
    paper = losses.enhancement((dark_light + log_gain).exp(), lit_light.exp())
    return ENHANCEMENT_WEIGHT * paper + end_to_end * exposure_loss((dark * log_gain.exp()).clamp(max=BEYOND_WHITE), lit)


def picture_loss(restored: Tensor, lit: Tensor, lit_light: Tensor, end_to_end: float) -> Tensor:
    restored, lit = (pixels.permute(0, 3, 1, 2).contiguous() / WHITE for pixels in (restored, lit))
    light = lit_light.clamp(min=DIMMEST_LIGHT)
    direct = (restored - lit).abs().mean() + SSIM_WEIGHT * (1 - losses.ssim(restored, lit))
    return losses.restoration(restored / light, lit / light) + end_to_end * direct


def under_crop(thumbnail_map: Tensor, batch: Batch, side: int) -> Tensor:
    grid = functional.affine_grid(batch.placement, [len(batch.dark), 1, side, side], align_corners=False)
    return functional.grid_sample(thumbnail_map, grid, padding_mode="border", align_corners=False)


def objective(network: RetinexNet, batch: Batch, *, end_to_end: float, bfloat16: bool) -> Tensor:
    precision = torch.autocast(batch.dark.device.type, torch.bfloat16, enabled=bfloat16)
    few = torch.cat([batch.dark_thumbnail[:DECOMPOSED], batch.lit_thumbnail[:DECOMPOSED]])
    with precision:
        few_lights = network.decomposition(few)
        with torch.no_grad():
            lights = network.decomposition(torch.cat([batch.dark_thumbnail, batch.lit_thumbnail]))
        dark_light, lit_light = lights.chunk(2)
        log_gain = network.enhancement(batch.dark_thumbnail, dark_light)

    with torch.no_grad():
        means = network.blocks.means(batch.dark)
        crop_gain, lift = under_crop(torch.cat([log_gain, batch.log_lift], 1), batch, means.shape[2]).chunk(2, 1)
        relit, crop_gain = network.relight(batch.dark, means, crop_gain + lift)
        target = network.relight(batch.lit, network.blocks.means(batch.lit), lift)[0].clamp(max=WHITE)
        crop_light = under_crop((lit_light + batch.log_lift).exp(), batch, batch.lit.shape[1])
    with precision:
        restored = network.restoration(relit, crop_gain, lift)

    return (
        decomposition_loss(few, few_lights)
        + enhancement_loss(batch, dark_light, lit_light, log_gain, end_to_end)
        + picture_loss(restored, target, crop_light, end_to_end)
    )
