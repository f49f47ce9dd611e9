"""A temporal filter on a stream's exposure. Its state is running means: of log I, the log gain and the veil."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from retinex_ros.networks.illumination import THUMBNAIL
from retinex_ros.networks.layers import resize

LIGHT_LENGTH = 2 * math.prod(THUMBNAIL)
STATE_LENGTH = LIGHT_LENGTH + math.prod(THUMBNAIL) // 8**2
# Sides in thumbnail pixels: of the cells that are watched for a scene cut, and of those in which the gain is held.
CUT_CELL, HELD_CELL = 12, 6
# A cell has changed once its light has doubled or halved. A passing lamp changes under half of them.
CELL_CHANGE = math.log(2)
CUT_SHARE = (0.5, 0.7)
# Light within about this much of its running mean, as a logarithm, counts as unchanged.
UNCHANGED = 0.1
# A cell with less than this share of unchanged light mostly follows the frame as a whole.
MIN_UNCHANGED_SHARE = 0.02
VEIL_SPEED = 4.0


def scene_cut(change: Tensor) -> Tensor:
    """From 0, to 1 when most of the light has changed."""
    changed = (functional.avg_pool2d(change, CUT_CELL).abs() > CELL_CHANGE).float().mean()
    return ((changed - CUT_SHARE[0]) / (CUT_SHARE[1] - CUT_SHARE[0])).clamp(0.0, 1.0)


def filter_veil(state: Tensor, density: Tensor, adaptation: Tensor) -> tuple[Tensor, Tensor]:
    """Return the filtered density, and its part of the next state. Dust comes faster than the exposure adapts."""
    lag = (1 - VEIL_SPEED * adaptation).relu() * (state[LIGHT_LENGTH:].reshape(density.shape) - density)
    return density + lag, (density + lag).flatten()


def filter_exposure(state: Tensor, illumination: Tensor, log_gain: Tensor, adaptation: Tensor) -> tuple[Tensor, Tensor]:
    """Return the filtered log gain, and the next state, which moves by `adaptation`, or at once at a scene cut.

    Where the light is as it has been, a new gain is only flicker from the network, and is taken back. The
    correction is smooth and is measured only there, so no shape from an earlier frame can show.
    """
    now = torch.cat([illumination, log_gain], 1)
    before = state[:LIGHT_LENGTH].reshape(1, 2, *THUMBNAIL)
    rate = torch.maximum(adaptation, scene_cut(illumination - before[:, :1]))
    lag = (1 - rate) * (before - now)
    unchanged = (-(lag[:, :1] / UNCHANGED).square()).exp()
    cells = functional.avg_pool2d(torch.cat([unchanged * lag[:, 1:], unchanged], 1), HELD_CELL)
    whole = cells.mean((2, 3), keepdim=True)
    global_correction = whole[:, :1] / (whole[:, 1:] + MIN_UNCHANGED_SHARE)
    correction = (cells[:, :1] + MIN_UNCHANGED_SHARE * global_correction) / (cells[:, 1:] + MIN_UNCHANGED_SHARE)
    return log_gain + resize(correction, THUMBNAIL), (now + lag).flatten()
