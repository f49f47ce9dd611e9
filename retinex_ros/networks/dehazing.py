"""The veil that dust throws over the view, found on the thumbnail."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.illumination import GlobalContext, layer, log_level
from retinex_ros.networks.layers import box_blur, near_zero_init, resize

# The estimator's own error: a thinner veil is left alone.
CLEAR_AIR = 0.3
# At this density and above, all is taken off that ever is: the level this many deviations under the mean.
THICK, SPREAD = 0.5, 2.0
# What is left is stretched back to the level that it had, by this factor at most.
MOST_STRETCH = 3.5
# In levels.
FAINTEST_VEIL = 30.0


def darkest_nearby(thumbnail: Tensor) -> Tensor:
    """He, Sun and Tang's dark channel, smoothed. [N, 1, 12, 18]."""
    darkest = -functional.max_pool2d((-thumbnail).amax(1, keepdim=True), 4)
    return box_blur(-functional.max_pool2d(-darkest, 3, 1, 1), 3)


class VeilEstimator(nn.Module):
    """The density [N, 1, 6, 9]: the share of the scene's light that does not get through.

    A veil raises the darkest levels and weakens detail everywhere at once, which a plain wall does only in a part.
    """

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            layer(5, 16, stride=2),
            layer(16, 24, stride=2),
            layer(24, 32, stride=2),
            GlobalContext(32),
            layer(32, 32),
            near_zero_init(nn.Conv2d(32, 1, 1)),
        )

    def forward(self, thumbnail: Tensor) -> Tensor:
        brightest = log_level(thumbnail.amax(1, keepdim=True))
        darkest = log_level(-(-thumbnail).amax(1, keepdim=True))
        detail = brightest - box_blur(brightest, 3)
        floor = resize(log_level(darkest_nearby(thumbnail)), thumbnail.shape[2:])
        cues = [brightest / 2 + 1, 2 * (brightest - darkest), 2 * (brightest - floor), 8 * detail]
        density: Tensor = self.layers(torch.cat([*cues, (detail.abs() + 0.003).log() / 2 + 2], 1))
        return density


def broadly(planes: Tensor) -> Tensor:
    return box_blur(box_blur(planes, 5), 3)


def veil_removal(thumbnail: Tensor, density: Tensor, strength: Tensor) -> tuple[Tensor, Tensor]:
    """The level to take off and the stretch to follow it, both at the thumbnail's size.

    The veil lies under the spread of levels nearby. By the darkest one alone, each passer-by would move it.
    """
    darkest = -(-thumbnail).amax(1, keepdim=True)
    planes = torch.cat([thumbnail.mean(1, keepdim=True), darkest, darkest * darkest], 1)
    mean, first, second = broadly(functional.avg_pool2d(planes, 4)).chunk(3, 1)
    floor = (first - SPREAD * (second - first * first).relu().sqrt()).relu()
    share = resize(box_blur(((density - CLEAR_AIR) / (THICK - CLEAR_AIR)).clamp(0.0, 1.0), 3), floor.shape[2:])
    veil = torch.minimum(strength * share * floor, (1 - 1 / MOST_STRETCH) * mean)
    return resize(veil, thumbnail.shape[2:]), resize((mean + 0.5) / (mean + 0.5 - veil), thumbnail.shape[2:])


def visibility_of(thumbnail: Tensor, density: Tensor) -> Tensor:
    """[1], from 1 in clear air to 0. A veil of a few levels may be the camera's own floor, and is not reported."""
    lit = (darkest_nearby(thumbnail).mean() / FAINTEST_VEIL).clamp(max=1.0)
    return (1 - lit * density.clamp(0.0, 1.0).mean()).reshape(1)
