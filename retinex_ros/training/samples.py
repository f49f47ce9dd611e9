"""What the real-time network trains on, step by step."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from retinex_ros.image import Frame
from retinex_ros.training.clips import Clips, Stills, draw_clips, draw_stills
from retinex_ros.training.pairs import Pair
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.thumbnails import Thumbnails, ThumbnailSampler

# The share of the clips that film a lit exposure of the pairs, where there are photographs too.
LIT_EXPOSURE_SHARE = 0.25
# In a small crop the attention always sees the border, and learns to rely on it. So from this share of the run on,
# crops are twice as wide and half as many.
LARGE_CROPS_FROM = 0.85
# Filming clips takes longer than learning from them, so each set is used about this often, among this many others.
CLIP_USES, CLIP_SETS_KEPT = 3, 40


class Batch(NamedTuple):
    """None for the modules that are not being trained."""

    clips: Clips | None
    stills: Stills | None
    thumbnails: Thumbnails | None


def on_device(batch: Any, device: torch.device | str) -> Any:
    """A tensor, None, or a named tuple of such."""
    if isinstance(batch, tuple):
        return type(batch)(*(on_device(part, device) for part in batch))
    return None if batch is None else batch.to(device)


class Batches(Dataset[Batch]):
    """Batch number `step` depends only on the seed and the step, so a resumed run sees what a whole one would."""

    def __init__(self, pairs: list[Pair], photographs: list[Frame], recipe: Recipe) -> None:
        self.pairs = pairs
        self.recipe = recipe
        self.photographs = photographs
        self.thumbnails = ThumbnailSampler(pairs, photographs, recipe) if recipe.modules != "restoration" else None
        self.smallest_side = min(min(pair.lit.shape[:2]) for pair in pairs)
        self._clips: dict[tuple[int, int], Clips] = {}

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, step])
        clips, stills = self.for_restoration(rng, step) if self.recipe.modules != "light" else (None, None)
        return Batch(clips, stills, self.thumbnails.draw(rng) if self.thumbnails else None)

    def for_restoration(self, rng: np.random.Generator, step: int) -> tuple[Clips, Stills]:
        recipe = self.recipe
        crop, count = recipe.crop, recipe.batch
        if step >= LARGE_CROPS_FROM * recipe.steps and 2 * crop <= self.smallest_side:
            crop, count = 2 * crop, count // 2
        number = step // CLIP_USES + int(rng.integers(CLIP_SETS_KEPT))
        if (number, crop) not in self._clips:
            self._clips = {key: clips for key, clips in self._clips.items() if key[0] >= step // CLIP_USES}
            self._clips[number, crop] = self.film(number, crop, max(3 * count // 8, 2))
        return self._clips[number, crop], draw_stills(rng, self.pairs, count=max(count // 3, 1), crop=crop)

    def film(self, number: int, crop: int, count: int) -> Clips:
        rng = np.random.default_rng([self.recipe.seed, number, crop])
        scenes = [
            self.photographs[rng.integers(len(self.photographs))]
            if self.photographs and rng.random() > LIT_EXPOSURE_SHARE
            else self.pairs[rng.integers(len(self.pairs))].lit
            for _ in range(4 * count)
        ]
        return draw_clips(rng, scenes, count=count, crop=crop, painted_share=self.recipe.painted_share)
