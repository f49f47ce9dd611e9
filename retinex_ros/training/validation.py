"""Scores on the scenes and cameras that training never sees."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from retinex_ros.evaluation.full_reference import psnr
from retinex_ros.image import Frame
from retinex_ros.live.settings import Settings
from retinex_ros.networks.presets import Network
from retinex_ros.networks.retinex import RetinexNet
from retinex_ros.simulation.lamps import uneven_light
from retinex_ros.training.inference import enhance_still
from retinex_ros.training.light_objective import relit_and_lit, veil_error
from retinex_ros.training.losses import ssim
from retinex_ros.training.pairs import Pair
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.restoration_objective import restore, squared_error
from retinex_ros.training.samples import Batches, on_device
from retinex_ros.training.thumbnails import ThumbnailSampler

# The shadow lift is not learned, so it has no say in which weights are kept.
NETWORK_ALONE = Settings(shadow_lift=0)
# Between published low-light methods, 0.025 of SSIM goes with about 1 dB.
DECIBELS_PER_SSIM = 40
RESTORATION_BATCHES, LIGHT_BATCHES = 12, 40


def score(picture: Frame, truth: Frame) -> tuple[float, float]:
    planes = (torch.from_numpy(image).permute(2, 0, 1)[None] / 255 for image in (picture, truth))
    return psnr(picture, truth), float(ssim(*planes))


def picture_scores(network: Network, pairs: list[Pair]) -> dict[str, float]:
    """Mean PSNR and SSIM on whole frames that are dark, unevenly lit and lit."""
    rng = np.random.default_rng(0)
    scores = []
    for pair in pairs:
        mask = cv2.resize(uneven_light(rng), pair.lit.shape[1::-1])
        frames = (pair.dark, cv2.blendLinear(pair.lit, pair.dark, mask, 1 - mask), pair.lit)
        scores.append([score(enhance_still(network, frame, NETWORK_ALONE), pair.lit) for frame in frames])
    names = [f"{lighting}_{metric}" for lighting in ("dark", "uneven", "lit") for metric in ("psnr", "ssim")]
    return dict(zip(names, np.mean(scores, axis=0).ravel().tolist(), strict=True))


@torch.no_grad()
def restoration_scores(
    network: RetinexNet, pairs: list[Pair], photographs: list[Frame], recipe: Recipe
) -> dict[str, float]:
    """With the right light given: in simulated streams, in their first frames, and in real crops."""
    # Another seed draws other cameras.
    batches = Batches(pairs, photographs, replace(recipe, modules="restoration", steps=1, seed=recipe.seed ^ 1))
    rows = []
    for step in range(1, RESTORATION_BATCHES + 1):
        # Past the end of a run, crops are large, and these steps are too far apart to share clips.
        batch = on_device(batches[1000 * step], next(network.parameters()).device)
        (simulated, targets, real), _ = restore(network, batch.clips, batch.stills)
        decibels = -10 * squared_error(simulated, targets).clamp(min=1e-5).log10()
        streams, lit = len(batch.clips.luma), batch.stills.lit / 255
        parts = (decibels[:streams], decibels[streams:], -10 * (real - lit).square().mean().log10(), ssim(real, lit))
        rows.append([float(part.mean()) for part in parts])
    names = ("stream_psnr", "first_frame_psnr", "real_psnr", "real_ssim")
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))


@torch.no_grad()
def light_scores(network: RetinexNet, pairs: list[Pair], photographs: list[Frame], recipe: Recipe) -> dict[str, float]:
    """On thumbnails, which need no restoration."""
    sampler, rng, rows = ThumbnailSampler(pairs, photographs, recipe), np.random.default_rng(0), []
    for _ in range(LIGHT_BATCHES):
        batch = on_device(sampler.draw(rng), next(network.parameters()).device)
        relit, lit = relit_and_lit(network, batch, network.enhancement(batch.dark, network.decomposition(batch.dark)))
        decibels = -10 * (relit - lit).square().mean((1, 2, 3)).clamp(min=1e-3).log10()
        rows.append([float(decibels.mean()), float(veil_error(network, batch))])
    return dict(zip(("thumbnail_psnr", "veil_error"), np.mean(rows, axis=0).tolist(), strict=True))


def validate(network: Network, pairs: list[Pair], photographs: list[Frame], recipe: Recipe) -> dict[str, float]:
    """The scores that say something of the modules that are learning, and the `merit` that ranks weights."""
    scores = picture_scores(network, pairs) if recipe.modules == "all" else {}
    if isinstance(network, RetinexNet):
        scores |= (light_scores if recipe.modules == "light" else restoration_scores)(
            network, pairs, photographs, recipe
        )
    merits = [
        scores[f"{kind}_psnr"] + DECIBELS_PER_SSIM * scores.get(f"{kind}_ssim", 0)
        for kind in ("dark", "uneven", "stream", "real", "thumbnail")
        if f"{kind}_psnr" in scores
    ]
    return {**scores, "merit": float(np.mean(merits))}
