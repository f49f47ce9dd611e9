"""Temporal fusion: a recursive average of aligned frames, which forgets wherever the new frame disagrees with it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.blocks import BLOCK, Planes, cosine, scaled_by_block
from retinex_ros.networks.layers import box_blur, fixed_convolution

# The average never counts as more frames than this, so a change too faint to detect still fades within a second.
MOST_FRAMES = 16.0
# In levels. It keeps ratios finite where two frames are equal.
LEAST_NOISE = 0.02
# A difference of this many times the noise is certain, and a larger one says no more.
CERTAIN = 10.0
# Frequencies down and across: a block's mean, and those in which a wire or an edge that crosses it shows most.
FREQUENCIES = ((0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (3, 0), (1, 1))


class History(NamedTuple):
    """What is known of each block of the average, [N, C, h, w]. All zeros is no history."""

    # The noise variance of one frame over the average's.
    frames: Tensor
    # Running means of the absolute difference between frames: in lines, and in the block's mean.
    noise: Tensor
    # The average's mean absolute detail, which says how much a misalignment would show.
    texture: Tensor

    @classmethod
    def unpacked(cls, planes: Tensor) -> "History":
        return cls(*planes.split([1, 2, 1], 1))


class Fused(NamedTuple):
    average: Planes
    # As in `History`.
    frames: Tensor
    noise: Tensor
    # The share of each block that is the old average.
    kept: Tensor


class Fusion(nn.Module):
    patterns: Tensor
    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        patterns = [torch.outer(cosine(BLOCK, down), cosine(BLOCK, across)) for down, across in FREQUENCIES]
        self.register_buffer("patterns", torch.stack(patterns)[:, None] / BLOCK**2, persistent=False)
        lines = len(FREQUENCIES) - 1
        bands = torch.tensor([[0.0] + [1 / lines] * lines, [1.0] + [0.0] * lines])
        self.register_buffer("bands", bands[..., None, None], persistent=False)
        self.near = nn.Conv2d(8, 8, 1)
        self.around = nn.Sequential(
            nn.Conv2d(8, 16, 3, 2, 1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, padding=1, groups=16),
            nn.ReLU(),
            nn.Conv2d(16, 8, 1),
        )
        self.verdict = nn.Conv2d(8, 1, 1)

    def compare(self, difference: Planes) -> tuple[Tensor, Tensor]:
        """For each block: what `History.noise` is the running mean of, and the difference in mean luma and chroma."""
        coefficients = fixed_convolution(difference.luma, self.patterns, BLOCK)
        chroma = functional.avg_pool2d(difference.chroma, BLOCK // 2).abs()
        means = torch.cat([coefficients[:, :1], (chroma[:, :1] + chroma[:, 1:]) / 2], 1)
        return fixed_convolution(coefficients.abs(), self.bands), means

    def trust(self, energies: Tensor, means: Tensor, history: History) -> Tensor:
        """From 0 to 1. Everything is read against the differences in detail nearby, so all levels look alike."""
        evidence = torch.cat([energies, means, history.noise, history.texture], 1)
        evidence = (evidence / (box_blur(energies[:, :1], 5) + LEAST_NOISE)).clamp(-CERTAIN, CERTAIN)
        features = torch.cat([evidence, 4 / (history.frames + 1)], 1).to(self.near.weight.dtype)
        features = self.near(features) + functional.interpolate(self.around(features), scale_factor=2.0)
        return torch.sigmoid(self.verdict(features.relu())).float()

    def forward(
        self, frame: Planes, aligned: Planes, exposure_ratio: Tensor, history: History, repeated: Tensor | float = 0.0
    ) -> Fused:
        """The `aligned` average takes each block's `exposure_ratio` first. A `repeated` frame is in it already."""
        difference = Planes(
            *(scaled_by_block(old, exposure_ratio) - new for old, new in zip(aligned, frame, strict=True))
        )
        energies, means = self.compare(difference)
        trust = self.trust(energies, means, history)
        # With full trust, this is a Kalman filter's weight for a scene that stands still.
        kept = trust * history.frames / (history.frames + 1)
        kept = kept + repeated * (1 - kept)
        fresh = 1 - kept
        variance = kept * kept / history.frames.clamp(min=1e-3) + fresh * fresh
        noise = kept * history.noise + fresh * trust * history.frames.clamp(max=1.0) * energies
        average = Planes(*(new + scaled_by_block(step, kept) for new, step in zip(frame, difference, strict=True)))
        return Fused(average, (1 / variance).clamp(max=MOST_FRAMES), noise, kept)
