"""Fitting CGNet's two generators to one image."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from retinex_ros.errors import RetinexError
from retinex_ros.image import Array
from retinex_ros.networks.cgnet import CODE_CHANNELS, Generator
from retinex_ros.refine.losses import Losses, brightest, losses
from retinex_ros.refine.settings import RefineSettings

OnStep = Callable[[], object]

# RetinexDIP's rate; the paper's own appendix of parameters is missing.
LEARNING_RATE = 0.01
# Of the noise that is added to the unit code at each step. A generator cannot fit a code drawn wholly afresh.
PERTURBATION = 0.03
# A warm fit has converged once this many steps have lowered the loss by less than this share.
CONVERGENCE_STEPS, MIN_IMPROVEMENT = 5, 0.01
# In pixels of the fit. The warm start has the light's shape, but none of the texture.
WARM_BLUR = 1.0
# Keeps a logit finite at black and at white.
MARGIN = 1e-3


class Fit(NamedTuple):
    """The components at the fit's own size, [side, side] and [side, side, 3], and the losses at each step."""

    illumination: Array
    reflectance: Array
    losses: list[Losses]


def choose_device(name: str) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise RetinexError("torch finds no CUDA device")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"


def to_tensor(planes: Array, device: str) -> Tensor:
    return torch.from_numpy(np.atleast_3d(planes))[None].permute(0, 3, 1, 2).to(device)


class Component(torch.nn.Module):
    """A generator with its code. Given a first guess, it is shown that guess and has only the correction to learn."""

    def __init__(self, channels: int, depth: int, settings: RefineSettings, guess: Tensor | None) -> None:
        super().__init__()
        self.generator = Generator(channels, depth, residual=settings.residual, attention=settings.attention)
        code = torch.randn(1, CODE_CHANNELS, settings.side, settings.side)
        start = torch.zeros(())
        if guess is not None:
            start = guess.cpu().logit(MARGIN)
            code = torch.cat([start, PERTURBATION * code[:, channels:]], 1)
            for parameter in self.generator.head.parameters():
                torch.nn.init.zeros_(parameter)
        self.code, self.start = (torch.nn.Parameter(tensor, requires_grad=False) for tensor in (code, start))

    def forward(self) -> Tensor:
        return torch.sigmoid(self.start + self.generator(self.code + PERTURBATION * torch.randn_like(self.code)))


def first_guesses(image: Array) -> tuple[Tensor, Tensor]:
    light = cv2.GaussianBlur(brightest(to_tensor(image, "cpu"))[0, 0].numpy(), (0, 0), WARM_BLUR)
    return to_tensor(light, "cpu"), (to_tensor(image, "cpu") / (to_tensor(light, "cpu") + MARGIN)).clamp(max=0.98)


def converged(history: list[Losses]) -> bool:
    totals = [entry.total for entry in history]
    earlier, recent = totals[:-CONVERGENCE_STEPS], totals[-CONVERGENCE_STEPS:]
    return len(earlier) > CONVERGENCE_STEPS and min(recent) >= (1 - MIN_IMPROVEMENT) * min(earlier)


def fit(image: Array, settings: RefineSettings, on_step: OnStep) -> Fit:
    """Decompose an image [side, side, 3] with white at 1, and return the components of the step with the least loss.

    The paper's fit starts from noise and takes every step. The refinement's starts from the image itself, never from
    an earlier keyframe, so its result does not depend on the order of the work; and it stops on convergence.
    """
    device, history = choose_device(settings.device), list[Losses]()
    target = to_tensor(image, device)
    with torch.random.fork_rng(devices=[0] if device == "cuda" else []), torch.enable_grad():
        torch.manual_seed(settings.seed)
        guesses = (None, None) if settings.paper else first_guesses(image)
        light = Component(1, settings.illumination_depth, settings, guesses[0])
        surface = Component(3, settings.reflectance_depth, settings, guesses[1])
        both = torch.nn.ModuleList([light, surface]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimizer = torch.optim.Adam(both.parameters(), LEARNING_RATE, fused=True)
        while len(history) < settings.max_steps and (settings.paper or not converged(history)):
            components = light(), surface()
            terms = losses(*components, target, settings)
            history.append(Losses(*torch.stack(terms).tolist()))
            if min(history) is history[-1]:
                best = components
            optimizer.zero_grad()
            terms[0].backward()
            optimizer.step()
            on_step()
    illumination, reflectance = (planes.detach()[0].permute(1, 2, 0).contiguous().cpu().numpy() for planes in best)
    return Fit(illumination[..., 0], reflectance, history)
