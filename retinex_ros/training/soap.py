"""SOAP: Adam in the eigenvectors of each layer's gradients (Vyas et al.).

Levels, colours and neighbouring pixels are so correlated that plain Adam spends its steps on a few directions.
"""

from typing import Any

import torch
from torch import Tensor

# Steps between refinements of the eigenvectors, which cost more than a step does.
REFRESH = 20
TINY = 1e-10


def as_matrix(tensor: Tensor) -> Tensor:
    """A kernel has a row for each output channel, and a stack of matrices is one tall matrix."""
    return tensor.flatten(0, 1) if tensor.ndim == 3 else tensor.reshape(len(tensor), -1)


class Soap(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], *, betas: tuple[float, float], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                direction = self.direction(self.state[parameter], as_matrix(parameter.grad), *group["betas"])
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(direction.reshape(parameter.shape), alpha=group["lr"])

    @staticmethod
    def direction(state: dict[str, Any], gradient: Tensor, beta: float, slow_beta: float) -> Tensor:
        sides = gradient, gradient.T
        if not state:
            bases = [torch.eye(len(side), device=side.device) for side in sides]
            state.update(
                step=0,
                mean=torch.zeros_like(gradient),
                variance=torch.zeros_like(gradient),
                bases=bases,
                covariances=[0 * b for b in bases],
            )
        step = state["step"] = state["step"] + 1
        for covariance, side in zip(state["covariances"], sides, strict=True):
            covariance.addmm_(side, side.T, beta=slow_beta)

        left, right = state["bases"]
        mean = left.T @ state["mean"].lerp_(gradient, 1 - beta) @ right
        variance = state["variance"].lerp_((left.T @ gradient @ right).square(), 1 - slow_beta)
        unbiased = (1 - slow_beta**step) ** 0.5 / (1 - beta**step)
        # Just after a refresh, a direction's variance may be far too small for its mean.
        direction: Tensor = left @ (unbiased * mean / (variance.sqrt() + TINY)).clamp(-1.0, 1.0) @ right.T

        if step % REFRESH == 0:
            for axis, (covariance, basis) in enumerate(zip(state["covariances"], state["bases"], strict=True)):
                # One power iteration, with the strongest directions first, as QR needs them.
                stretched = covariance @ basis
                order = (stretched * basis).sum(0).argsort(descending=True)
                state["variance"] = state["variance"].index_select(axis, order)
                basis.copy_(torch.linalg.qr(stretched[:, order]).Q)
        return direction
