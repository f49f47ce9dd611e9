"""Scores on the scenes that training never sees."""

import cv2
import numpy as np
import torch

from retinex_ros.evaluation.full_reference import psnr
from retinex_ros.image import Frame
from retinex_ros.live.settings import Settings
from retinex_ros.networks.presets import Network, graph_of
from retinex_ros.simulation.lamps import uneven_light
from retinex_ros.training.inference import enhance_still
from retinex_ros.training.losses import ssim
from retinex_ros.training.pairs import Pair

# The shadow lift is not learned, so it has no say in which weights are kept.
NETWORK_ALONE = Settings(shadow_lift=0)
# Between published low-light methods, 0.025 of SSIM goes with about 1 dB.
DECIBELS_PER_SSIM = 40


def score(picture: Frame, truth: Frame) -> tuple[float, float]:
    planes = (torch.from_numpy(image).permute(2, 0, 1)[None] / 255 for image in (picture, truth))
    return psnr(picture, truth), float(ssim(*planes))


def validate(network: Network, pairs: list[Pair]) -> dict[str, float]:
    """Mean PSNR and SSIM on whole frames that are dark, unevenly lit and lit, and the `merit` that ranks weights."""
    graph = graph_of(network)
    rng = np.random.default_rng(0)
    scores = []
    for pair in pairs:
        mask = cv2.resize(uneven_light(rng), pair.lit.shape[1::-1])
        frames = (pair.dark, cv2.blendLinear(pair.lit, pair.dark, mask, 1 - mask), pair.lit)
        scores.append([score(enhance_still(graph, frame, NETWORK_ALONE), pair.lit) for frame in frames])
    means = np.mean(scores, axis=0)
    names = [f"{lighting}_{metric}" for lighting in ("dark", "uneven", "lit") for metric in ("psnr", "ssim")]
    merit = float(np.mean(means[:2] @ (1, DECIBELS_PER_SSIM)))
    return {**dict(zip(names, means.ravel().tolist(), strict=True)), "merit": merit}
