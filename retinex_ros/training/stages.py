"""Training a published network: on plain crops, one module after another, by the paper's losses alone."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from retinex_ros.networks.architecture import PLAIN
from retinex_ros.networks.light import WHITE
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
        self.pairs, self.size, self.crop, self.seed = pairs, recipe.batch, recipe.crop, recipe.seed

    def __getitem__(self, step: int) -> Crop:
        rng, crops = np.random.default_rng([self.seed, step]), []
        for pair in (self.pairs[index] for index in rng.integers(len(self.pairs), size=self.size)):
            (top, left), (down, across) = (
                rng.integers(np.subtract(pair.lit.shape[:2], self.crop - 1)),
                rng.choice([1, -1], 2),
            )
            crops.append(
                [
                    image[top : top + self.crop, left : left + self.crop][::down, ::across]
                    for image in (pair.dark, pair.lit)
                ]
            )
        both = torch.from_numpy(np.array(crops)).permute(1, 0, 4, 2, 3) / WHITE
        return Crop(both[0], both[1])


def stages_of(network: PublishedNet) -> list[str]:
    return ["decomposition", *["restoration"] * (network.architecture.preset != PLAIN), "enhancement"]


def staged_objective(network: PublishedNet, crop: Crop, stage: str, *, bfloat16: bool) -> Tensor:
    plain, precision = (
        network.architecture.preset == PLAIN,
        torch.autocast(crop.dark.device.type, torch.bfloat16, enabled=bfloat16),
    )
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
