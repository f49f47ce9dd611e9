"""What the fusion and the restoration minimise. Errors count as they will show once the picture is relit."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from retinex_ros.networks.blocks import Planes, block_means, from_samples, scaled_by_block
from retinex_ros.networks.fusion import MOST_FRAMES, Fused, History
from retinex_ros.networks.illumination import WHITE
from retinex_ros.networks.layers import box_blur, resize
from retinex_ros.networks.relighting import CONTRAST, SATURATION, to_bgr, to_luma
from retinex_ros.networks.retinex import RetinexNet
from retinex_ros.training import losses
from retinex_ros.training.clips import FRAMES, Clips, Stills, stream_starts
from retinex_ros.training.recipe import Recipe

# The level that a neighbourhood is relit to, and the most gain that it takes.
RELIT_LEVEL, MOST_GAIN = 100.0, 30.0
# An error of this share of white is not seen, and earns little more for being smaller.
GOOD_ENOUGH = 0.006
# A ghost is a fault, and noise only a blemish. So what is left of a thing that has moved counts this much more.
GHOST_WEIGHT = 25.0
AVERAGE_WEIGHT = 0.25
# Between denoisers, this many nepers of squared error go with a whole unit of SSIM.
SSIM_SCALE = 5.0
# The side of a thumbnail's cell in a photograph of LOL's size, in pixels.
CELL = 8


class Pictures(NamedTuple):
    """Relit, with white at 1."""

    # The clips' last frames, and then the first of those that start a stream.
    simulated: Planes
    targets: Planes
    # The stills, in BGR.
    real: Tensor


def local_mean(luma: Tensor, cells: int) -> Tensor:
    return resize(box_blur(functional.avg_pool2d(luma, CELL), cells), luma.shape[2:])


def relit(planes: Planes, gain: Tensor) -> Planes:
    return Planes(planes.luma * gain, planes.chroma * gain[..., ::2, ::2])


def relit_like(denoised: Planes, stills: Stills) -> Tensor:
    """As the light modules would, if they knew the lit exposure's local mean."""
    mean = local_mean(stills.luma, 3)
    gain = local_mean(to_luma(stills.lit), 3) / (mean + 0.3)
    slope = 1 + CONTRAST * (gain - 1)
    chroma = resize(denoised.chroma, mean.shape[2:]) * (1 + SATURATION * (gain - 1))
    luma = slope * (denoised.luma - mean) + gain * (mean + 0.3)
    return to_bgr(torch.cat([luma, chroma], 1)).contiguous() / WHITE


def squared_error(estimate: Planes, target: Planes) -> Tensor:
    """[N]."""
    luma, chroma = ((ours - truth).square().mean((1, 2, 3)) for ours, truth in zip(estimate, target, strict=True))
    return luma + 2 * chroma


def log_loss(squared: Tensor) -> Tensor:
    """The logarithm gives a clean sample as much say as a noisy one."""
    return (squared / GOOD_ENOUGH**2).log1p().mean()


def warped(planes: Tensor, motion: Tensor, padding: str) -> Tensor:
    grid = functional.affine_grid(motion, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, "bilinear", padding, align_corners=False)


def joined(*parts: Planes) -> Planes:
    return Planes(*(torch.cat(planes) for planes in zip(*parts, strict=True)))


def frame_of(samples: Clips, index: int, count: int | None = None) -> Planes:
    return Planes(samples.luma[:count, index], samples.chroma[:count, index])


def starting_state(network: RetinexNet, clips: Clips) -> tuple[Planes, Tensor, Tensor]:
    """What the fusion would hold after `frames_before` frames, made from one: the average, `frames` and `noise`."""
    count, frozen = (values.reshape(-1, 1, 1, 1) for values in (clips.frames_before, clips.frozen_share))
    target = frame_of(clips, FRAMES)
    error = Planes(*(noisy - clean for noisy, clean in zip(frame_of(clips, 0), target, strict=True)))
    left = (frozen + (1 - frozen) / count).sqrt()
    average = Planes(*(clean + left * noise for clean, noise in zip(target, error, strict=True)))
    noise = box_blur(network.fusion.compare(error)[0], 3) * (1 - frozen).sqrt() * (1 - 1 / count)
    return average, count.clamp(max=MOST_FRAMES).expand_as(noise[:, :1]), noise


def fuse(network: RetinexNet, clips: Clips, gain: Tensor) -> tuple[Fused, Tensor]:
    """The fusion's result at the clips' last frames, and the loss of its averages on the way."""
    with torch.no_grad():
        average, frames, noise = starting_state(network, clips)
    errors = []
    for step in range(FRAMES - 1):
        motion, ratio = clips.motion[:, step], clips.exposure_ratio[:, step].reshape(-1, 1, 1, 1)
        target = frame_of(clips, FRAMES + step + 1)
        with torch.no_grad():
            texture = network.restoration.analyse(average, block_means(average))[2]
            history = History.unpacked(warped(torch.cat([frames, noise, texture], 1), motion, "zeros"))
            luma = warped(average.luma, motion, "border")
            aligned = Planes(luma, warped(average.chroma, motion, "border"))
            past = ratio * warped(clips.luma[:, FRAMES + step], motion, "border")
            change = (past - target.luma) * clips.changed[:, step] * gain
        fused: Fused = network.fusion(frame_of(clips, step + 1), aligned, ratio.expand_as(frames), history)
        average, frames, noise, kept = fused
        ghost = scaled_by_block(change, kept).square().mean((1, 2, 3))
        errors.append(squared_error(relit(average, gain), relit(target, gain)) + GHOST_WEIGHT * ghost)
    return fused, log_loss(torch.cat(errors))


def restore(network: RetinexNet, clips: Clips, stills: Stills) -> tuple[Pictures, Tensor]:
    """Also returns the loss of the averages."""
    count, starts = len(clips.luma), stream_starts(len(clips.luma))
    target = joined(frame_of(clips, -1), frame_of(clips, FRAMES, starts))
    black = torch.cat([clips.black_level, clips.black_level[:starts]]).reshape(-1, 1, 1, 1)
    gain = (RELIT_LEVEL / (local_mean(target.luma, 5) - black).clamp(min=1.0)).clamp(1.0, MOST_GAIN) / WHITE
    fused, average_loss = fuse(network, clips, gain[:count])

    noisy = joined(fused.average, frame_of(clips, 0, starts), Planes(stills.luma, stills.chroma))
    alone = (0, 0, 0, 0, 0, 0, 0, starts + len(stills.luma))
    frames, noise = functional.pad(fused.frames, alone, value=1.0), functional.pad(fused.noise, alone)
    samples = network.restoration(noisy, block_means(noisy), frames, noise)[0]
    simulated, real = map(from_samples, samples.split([count + starts, len(stills.luma)]))
    return Pictures(relit(simulated, gain), relit(target, gain), relit_like(real, stills)), average_loss


def restoration_objective(network: RetinexNet, clips: Clips, stills: Stills, recipe: Recipe) -> Tensor:
    (simulated, targets, real), average_loss = restore(network, clips, stills)
    lit = stills.lit / WHITE
    with torch.autocast(lit.device.type, enabled=False):
        paper = losses.restoration(real, lit, gradient_weight=0.3)
        error = log_loss(squared_error(simulated, targets)) + log_loss(paper) / 2
        dissimilarity = 1 - losses.ssim(simulated.luma, targets.luma) + 2 * (1 - losses.ssim(real, lit))
    return error + recipe.end_to_end * recipe.ssim_weight * SSIM_SCALE * dissimilarity + AVERAGE_WEIGHT * average_loss
