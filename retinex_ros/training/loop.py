"""The training loop."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader
from tqdm import tqdm

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.networks.presets import Network
from retinex_ros.networks.published import PublishedNet
from retinex_ros.networks.retinex import HALVES, RetinexNet
from retinex_ros.training.checkpoints import load_trainable, save_checkpoint
from retinex_ros.training.light_objective import light_objective
from retinex_ros.training.pairs import Pair, split_by_scene, split_photographs
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.restoration_objective import restoration_objective
from retinex_ros.training.samples import Batch, Batches, on_device
from retinex_ros.training.soap import Soap
from retinex_ros.training.stages import Crops, staged_objective, stages_of
from retinex_ros.training.validation import validate

LAST, BEST, LOG = "last.pt", "best.pt", "log.jsonl"
# Both are shares of the run, so that a short fine-tuning has the same shape as a long training.
WARM_UP, AVERAGING = 0.02, 0.02
WEIGHT_DECAY = 0.02
# With the usual 0.999, a sudden large gradient takes steps that the deep enhancement does not recover from.
BETAS = (0.9, 0.98)
MAX_GRADIENT_NORM = 0.5
# One odd sample can overflow. Only this many in a row mean that the weights are lost.
MOST_SKIPPED = 10


def learning_rate(peak: float, done: float) -> float:
    """`done` is the share of the stage that has passed."""
    return peak * min(done / WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2


def optimizer_of(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    """A group's `boost` multiplies the learning rate."""
    if isinstance(network, PublishedNet):
        return torch.optim.AdamW(network.parameters(), betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True)
    # At the restoration's rate, the enhancement's U-Net dies before it has learned anything.
    boosts = {"restoration": recipe.restoration_boost, "light": 1.0}
    halves = HALVES if recipe.modules == "all" else [recipe.modules]
    groups = [{"params": network.parameters_of(half), "boost": boosts[half]} for half in halves]
    return Soap(groups, betas=BETAS, weight_decay=WEIGHT_DECAY)


def objective(network: RetinexNet, batch: Batch, recipe: Recipe) -> Tensor:
    terms = []
    with torch.autocast(next(network.parameters()).device.type, torch.bfloat16, enabled=recipe.bfloat16):
        if batch.clips and batch.stills:
            terms.append(restoration_objective(network, batch.clips, batch.stills, recipe))
        if batch.thumbnails:
            terms.append(light_objective(network, batch.thumbnails, recipe))
    return torch.stack(terms).sum()


class Run:
    """A training run and its folder, which holds its latest state, its best weights and its validation scores."""

    def __init__(
        self, folder: Path, network: Network, pairs: list[Pair], photographs: list[Frame], recipe: Recipe, device: str
    ) -> None:
        if recipe.crop % (multiple := network.architecture.size_multiple):
            raise RetinexError(f"crop must be a multiple of {multiple} for this architecture, not {recipe.crop}")
        self.folder = folder
        self.recipe = recipe
        self.device = device
        self.training, self.validation = split_by_scene(
            pairs, validation_share=recipe.validation_share, seed=recipe.seed
        )
        self.photographs, self.validation_photographs = split_photographs(
            photographs, validation_share=recipe.validation_share, seed=recipe.seed
        )
        data = {"pairs": [pair.name for pair in pairs], "photographs": len(photographs)}
        self.identity = asdict(recipe) | asdict(network.architecture) | data
        self.network: Network = network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        decay = 1 - 1 / max(AVERAGING * recipe.steps, 1)
        self.average = AveragedModel(self.network, multi_avg_fn=get_ema_multi_avg_fn(decay))
        self.optimizer = optimizer_of(self.network, recipe)
        self.history: list[dict[str, float]] = []
        self._skipped = 0

    def resume(self) -> None:
        averaged, state = load_trainable(self.folder / LAST)
        if state is None:
            raise RetinexError(f"{self.folder / LAST} is from a finished run; to train it further, use --start-from")
        if changed := [name for name, value in state["identity"].items() if self.identity[name] != value]:
            raise RetinexError(f"cannot resume {self.folder}: it was started with other {', '.join(changed)}")
        self.network.load_state_dict(state["weights"])
        self.average.module.load_state_dict(averaged.state_dict())
        self.optimizer.load_state_dict(state["optimizer"])
        self.history = state["history"]
        self.average.n_averaged.fill_(self.history[-1]["step"])

    def train(self, *, checkpoint_every: int, workers: int) -> dict[str, float]:
        """Run to the end, and return the scores of the best weights."""
        recipe = self.recipe
        first = int(self.history[-1]["step"]) if self.history else 0
        published = isinstance(self.network, PublishedNet)
        batches = Crops(self.training, recipe) if published else Batches(self.training, self.photographs, recipe)
        loader = DataLoader(batches, batch_size=None, sampler=range(first, recipe.steps), num_workers=workers)
        with tqdm(loader, initial=first, total=recipe.steps, unit="step", mininterval=1) as progress:
            for step, batch in enumerate(progress, first):
                self.learn(on_device(batch, self.device), step)
                if (step + 1) % checkpoint_every == 0 or step + 1 == recipe.steps:
                    scores = self.checkpoint(step + 1)
                    progress.set_postfix({name: value for name, value in scores.items() if name.endswith("psnr")})
        return self.best()

    def learn(self, batch: Any, step: int) -> None:
        network, recipe = self.network, self.recipe
        done = (step + 1) / (recipe.steps + 1)
        self.optimizer.zero_grad()
        if isinstance(network, PublishedNet):
            stages = stages_of(network)
            stage, done = divmod(done * len(stages), 1)
            loss = staged_objective(network, batch, stages[int(stage)], bfloat16=recipe.bfloat16)
        else:
            loss = objective(network, batch, recipe)
        for group in self.optimizer.param_groups:
            group["lr"] = group.get("boost", 1) * learning_rate(recipe.learning_rate, done)
        torch.autograd.backward(loss)
        groups = self.optimizer.param_groups
        if all(clip_grad_norm_(group["params"], MAX_GRADIENT_NORM, foreach=True).isfinite() for group in groups):
            self.optimizer.step()
            self._skipped = 0
        elif (skipped := self._skipped + 1) < MOST_SKIPPED:
            self._skipped = skipped
        else:
            raise RetinexError(f"training diverged at step {step + 1}; lower the learning rate")
        self.average.update_parameters(self.network)

    def best(self) -> dict[str, float]:
        return max(self.history, key=lambda scores: scores["merit" if self.validation else "step"])

    def checkpoint(self, step: int) -> dict[str, float]:
        averaged = cast(Network, self.average.module)
        pairs = self.validation or self.training[:: 1 + len(self.training) // 20]
        scores = {"step": step, **validate(averaged, pairs, self.validation_photographs, self.recipe)}
        self.history.append(scores)
        if self.best() is scores:
            save_checkpoint(self.folder / BEST, averaged)
        state: dict[str, Any] = {
            "identity": self.identity,
            "weights": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "history": self.history,
        }
        (self.folder / LOG).write_text("".join(json.dumps(entry) + "\n" for entry in self.history))
        save_checkpoint(self.folder / LAST, averaged, state if step < self.recipe.steps else None)
        return scores
