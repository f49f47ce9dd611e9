"""Training a published network: on plain crops, one module after another, by the paper's losses alone."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from retinex_ros.networks.architecture import PLAIN
from retinex_ros.networks.illumination import WHITE
from retinex_ros.networks.published import PublishedNet
from retinex_ros.training import losses
from retinex_ros.training.pairs import Pair
from retinex_ros.training.recipe import Recipe

# The paper gives no weights. These are near those of Wei et al.'s Retinex-Net, from which it starts.
CONSISTENCY_WEIGHT, SMOOTHNESS_WEIGHT, CROSS_WEIGHT, ENHANCED_SMOOTHNESS_WEIGHT = 0.01, 0.1, 0.001, 3.0
# Equation 7 divides by gradients of a hundredth, so it is that much larger than equation 3.
RELATIVE_SMOOTHNESS_WEIGHT = 0.01


class Crop(NamedTuple):
    """[N, 3, crop, crop], with white at 1."""

    dark: Tensor
    lit: Tensor


class Crops(Dataset[Crop]):
    """Flipped at random. Batch number `step` depends only on the seed and the step."""

    def __init__(self, pairs: list[Pair], recipe: Recipe) -> None:
        self.pairs = pairs
        self.recipe = recipe

    def __getitem__(self, step: int) -> Crop:
        rng = np.random.default_rng([self.recipe.seed, step])
        side = self.recipe.crop
        crops = []
        for index in rng.integers(len(self.pairs), size=self.recipe.batch):
            pair = self.pairs[index]
            top, left = rng.integers(np.subtract(pair.lit.shape[:2], side - 1))
            row_step, column_step = rng.choice([1, -1], 2)
            window = np.s_[top : top + side, left : left + side]
            crops.append([image[window][::row_step, ::column_step] for image in (pair.dark, pair.lit)])
        both = torch.from_numpy(np.array(crops)).permute(1, 0, 4, 2, 3) / WHITE
        return Crop(both[0], both[1])


def stages_of(network: PublishedNet) -> list[str]:
    if network.architecture.preset == PLAIN:
        return ["decomposition", "enhancement"]
    return ["decomposition", "restoration", "enhancement"]


def staged_objective(network: PublishedNet, crop: Crop, stage: str, *, bfloat16: bool) -> Tensor:
    plain = network.architecture.preset == PLAIN
    precision = torch.autocast(crop.dark.device.type, torch.bfloat16, enabled=bfloat16)
    with precision, torch.set_grad_enabled(stage == "decomposition"):
        (dark_reflectance, dark_light), (lit_reflectance, lit_light) = map(network.decomposition, crop)
    dark, lit = (dark_light, dark_reflectance, crop.dark), (lit_light, lit_reflectance, crop.lit)
    if stage == "decomposition" and plain:
        weights = {"consistency_weight": CONSISTENCY_WEIGHT, "smoothness_weight": SMOOTHNESS_WEIGHT}
        return losses.plain_decomposition(dark, lit, cross_weight=CROSS_WEIGHT, **weights)
    if stage == "decomposition":
        return losses.decomposition(
            dark, lit, consistency_weight=CONSISTENCY_WEIGHT, smoothness_weight=RELATIVE_SMOOTHNESS_WEIGHT
        )

    with precision:
        result = (network.restore if stage == "restoration" else network.enhance)(dark_reflectance, dark_light)
    if stage == "restoration":
        return losses.restoration(result, lit_reflectance)
    if plain:
        smoothness = losses.structure_aware_smoothness(result, dark_reflectance)
        return losses.reconstruction(result, dark_reflectance, crop.lit) + ENHANCED_SMOOTHNESS_WEIGHT * smoothness
    return losses.enhancement(result, lit_light)
