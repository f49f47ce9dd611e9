"""Samples for the fusion and the restoration: photographs filmed by simulated cameras, and crops of real dark ones."""

from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from retinex_ros.image import Frame
from retinex_ros.live.yuv420 import to_planes
from retinex_ros.networks.fusion import MOST_FRAMES
from retinex_ros.simulation.filming import shoot
from retinex_ros.simulation.sensor import Clip, Sensor, log_uniform, sometimes
from retinex_ros.training.pairs import Pair

FRAMES = 3
# Pixels that are filmed around a crop, and cut off with whatever the filters did at the border.
MARGIN = 4
# Of the clips: with no light at all, in good light, and with no noise, as from a renderer.
COVERED_SHARE, LIT_SHARE, NOISELESS_SHARE = 0.02, 0.12, 0.03
# Of the real crops: those with some or all of the lit exposure in them, as under a lamp.
PARTLY_LIT_SHARE = 0.2
# The share of clips on which the optical flow is wrong by pixels, and not by a fraction of one.
LOST_SHARE = 0.06


class Clips(NamedTuple):
    """Planes are [N, frames, C, h, w] in levels. `luma` and `chroma` hold the noisy frames, and then their targets."""

    luma: Tensor
    chroma: Tensor
    # [N, frames - 1, ...]: the estimated motion as `affine_grid` takes it, and the estimated change of exposure.
    motion: Tensor
    exposure_ratio: Tensor
    # [N, frames - 1, 1, h, w]: 1 where something moved, appeared or left.
    changed: Tensor
    # [N]: how many frames the first one stands for, and the share of its noise that no average would remove.
    frames_before: Tensor
    frozen_share: Tensor
    black_level: Tensor


class Stills(NamedTuple):
    """[N, C, h, w] in levels: the planes of a real dark crop, and the same crop well lit, in BGR."""

    luma: Tensor
    chroma: Tensor
    lit: Tensor


def stacked(samples: list[list[Any]]) -> list[Tensor]:
    return [torch.from_numpy(np.array(column, np.float32)) for column in zip(*samples, strict=True)]


def as_planes(frames: Clip) -> list[NDArray[Any]]:
    count, side = frames.shape[:2]
    luma, chroma = to_planes(frames.reshape(-1, side, 3))
    return [luma.reshape(count, 1, side, side), chroma.reshape(2, count, side // 2, side // 2).swapaxes(0, 1)]


def illumination(rng: np.random.Generator, sensor: Sensor, reflectance: Clip) -> NDArray[Any]:
    """Smooth light [side, side, 3], from that in which a surface sends back less than the read noise, to daylight."""
    side, draw = reflectance.shape[1], rng.random()
    if draw < COVERED_SHARE:
        level = 0.0
    elif draw < COVERED_SHARE + LIT_SHARE:
        level = rng.uniform(0.2, 1.1)
    else:
        electrons = sensor.read_noise * log_uniform(rng, 0.15, 25)
        level = min(electrons / sensor.full_scale / (reflectance.mean() + 0.02), 1)
    slopes = rng.normal(0, rng.choice([0.1, 0.5]), (2, 2, 1)) + rng.normal(0, 0.1, 3)
    corners: NDArray[Any] = (level * np.exp(slopes)).astype(np.float32)
    return cv2.resize(corners, (side, side))


def estimated_motion(rng: np.random.Generator, motion: NDArray[Any], crop: int) -> NDArray[Any]:
    """With optical flow's errors, and from the pixels of the filmed square to the crop's own -1 to 1."""
    error = log_uniform(rng, 1, 6) if rng.random() < LOST_SHARE else log_uniform(rng, 0.02, 0.45)
    centre = np.full(2, MARGIN + (crop - 1) / 2)
    shift = motion[..., :2] @ centre + motion[..., 2] - centre
    estimate = np.concatenate([motion[..., :2], shift[..., None] / (crop / 2)], axis=2)
    return np.asarray(estimate + rng.normal(0, error / (crop / 2), estimate.shape) * (0.5, 0.5, 1))


def clip_sample(
    rng: np.random.Generator, photographs: list[Frame], crop: int, *, painted_share: float, first_of_stream: bool
) -> list[Any]:
    photograph, other = (photographs[index] for index in rng.integers(len(photographs), size=2))
    shot = shoot(rng, photograph, other, frames=FRAMES, side=crop + 2 * MARGIN, paint=rng.random() < painted_share)
    sensor = Sensor(full_scale=1e7, layout="binned") if rng.random() < NOISELESS_SHARE else Sensor.draw(rng)
    veil = sometimes(rng, 0.1, 0, 2) * shot.reflectance.mean()
    radiance = (shot.reflectance + np.float32(veil)) * illumination(rng, sensor, shot.reflectance)
    flicker = np.exp(rng.normal(0, sometimes(rng, 0.3, 0, 0.25), FRAMES)).astype(np.float32)
    noisy, target = sensor.film(radiance * flicker[:, None, None, None], rng)

    levels = sensor.tone_curve(flicker * radiance.mean() + sensor.read_noise / sensor.full_scale / 4).ravel() + 0.1
    exposure_ratio = levels[1:] / levels[:-1] * rng.normal(1, log_uniform(rng, 0.002, 0.015), FRAMES - 1)
    frames_before = 1.0 if first_of_stream else log_uniform(rng, 2, 2.5 * MOST_FRAMES)
    # A video codec repeats the blocks in which little has changed.
    frozen_share = max(sensor.frozen_share, 0.3 * bool(sensor.h264_quantiser))
    inside = np.s_[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    return [
        *as_planes(np.concatenate([noisy, target])[inside]),
        estimated_motion(rng, shot.motion, crop),
        exposure_ratio,
        shot.changed[inside][:, None],
        frames_before,
        frozen_share,
        sensor.black_level,
    ]


def draw_clips(
    rng: np.random.Generator, photographs: list[Frame], *, count: int, crop: int, painted_share: float
) -> Clips:
    """The first `stream_starts(count)` begin a stream. The rest go on from an average of earlier frames."""
    samples = [
        clip_sample(rng, photographs, crop, painted_share=painted_share, first_of_stream=index < stream_starts(count))
        for index in range(count)
    ]
    return Clips(*stacked(samples))


def stream_starts(count: int) -> int:
    return max(count // 3, 1)


def still_sample(rng: np.random.Generator, pair: Pair, crop: int) -> list[Any]:
    top, left = (rng.integers(length - crop + 1) for length in pair.lit.shape[:2])
    flip = int(rng.integers(-1, 2))
    dark, lit = (cv2.flip(image[top : top + crop, left : left + crop], flip) for image in (pair.dark, pair.lit))
    lamp = min(sometimes(rng, PARTLY_LIT_SHARE, 0, 1.1) ** 2, 1)
    luma, chroma = to_planes(cv2.addWeighted(dark, 1 - lamp, lit, lamp, 0))
    return [luma[None], chroma, lit.transpose(2, 0, 1)]


def draw_stills(rng: np.random.Generator, pairs: list[Pair], *, count: int, crop: int) -> Stills:
    return Stills(*stacked([still_sample(rng, pairs[index], crop) for index in rng.integers(len(pairs), size=count)]))
