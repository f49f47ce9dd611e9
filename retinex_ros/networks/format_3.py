"""The real-time network of checkpoint format 3, frozen. It has no memory of pixels, and exports as model format 1.

Its light modules are the present ones. It relights along a square root, and then restores, on interleaved BGR pixels.
"""

import copy
import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.illumination import (
    HALF_LEVEL,
    LOG_LIT,
    THUMBNAIL,
    WHITE,
    Decomposition,
    IlluminationEnhancement,
    guided_upsample,
    log_brightest,
    make_thumbnail,
)
from retinex_ros.networks.layers import near_zero_init, resize, u_net

# Restoration fades in with the gain, up to this one, so that what needs no light is left exactly as it was.
FULLY_RESTORED = math.log(1.5)
# How gradually gain gives way near white: it loses 2% at four fifths of white, and 7% at white.
SHOULDER = 0.14
# Illumination below this counts as shadow. Each stop below it is given back by this share, up to this gain.
LOG_SHADOW = math.log(70 / WHITE)
SHADOW_SLOPE = 0.75
LOG_SHADOW_GAIN = math.log(6)
STATE_LENGTH = 2 * math.prod(THUMBNAIL)
# Sides in thumbnail pixels: of the cells that are watched for a scene cut, and of those in which the gain is held.
CUT_CELL, HELD_CELL = 12, 6
# A cell has changed once its light has doubled or halved. A passing lamp changes under half of them.
CELL_CHANGE = math.log(2)
CUT_SHARE = (0.5, 0.7)
# Light within about this much of its running mean, as a logarithm, counts as unchanged.
UNCHANGED = 0.1
# A cell with less than this share of unchanged light mostly follows the frame as a whole.
MIN_UNCHANGED_SHARE = 0.02


@dataclass(frozen=True, kw_only=True)
class Format3Architecture(Architecture):
    block: int = 4
    curve: bool = True

    @property
    def size_multiple(self) -> int:
        return self.block << (len(self.widths) - 1)


def read_blocks(pixels: Tensor, kernel: Tensor, block: int) -> Tensor:
    """Convolve pixels with a kernel [C, k, k, 3], centred on each block."""
    margin = (kernel.shape[1] - block) // 2
    return functional.conv2d(
        pixels.flatten(2).unsqueeze(1),
        kernel.flatten(2).unsqueeze(1),
        stride=(block, 3 * block),
        padding=(margin, 3 * margin),
    )


def write_blocks(features: Tensor, matrix: Tensor) -> Tensor:
    """Project features [N, h, w, C] by a matrix [rows, C, 3 * block] to `rows` rows a block: [N, h, rows, 3 * W]."""
    return (features.unsqueeze(2) @ matrix).flatten(3)


def block_rows(pixels: Tensor, block: int) -> Tensor:
    """View pixels in the shape that `write_blocks` returns."""
    return pixels.reshape(pixels.shape[0], -1, block, 3 * pixels.shape[2])


def interpolation(blocks: int, size: int) -> Tensor:
    """What each pixel of a run of blocks takes from the block before, from each of the run, and from the one after."""
    return functional.interpolate(torch.eye(blocks + 2)[None], scale_factor=size, mode="linear")[0, :, size:-size]


class Blocks(nn.Module):
    """The two fixed conversions: the mean colour of each block, and a bilinear map from blocks to pixels.

    Rows of blocks are interpolated `group` at a time, for fewer and larger products. It must divide their number.
    """

    row_mean: Tensor
    colour_mean: Tensor
    across: Tensor
    down: Tensor

    def __init__(self, size: int, group: int = 1) -> None:
        super().__init__()
        self.size, self.group = size, group
        matrices = {
            "row_mean": torch.full((1, size), 1 / size),
            "colour_mean": torch.eye(3).repeat(1, size) / size,
            "across": interpolation(1, size).repeat_interleave(3, dim=1),
            "down": interpolation(group, size).T.contiguous(),
        }
        for name, matrix in matrices.items():
            self.register_buffer(name, matrix, persistent=False)

    def means(self, pixels: Tensor) -> Tensor:
        rows = (self.row_mean @ block_rows(pixels, self.size)).reshape(pixels.shape[0], -1, 3 * self.size)
        means = self.colour_mean @ rows.transpose(1, 2)
        return means.reshape(pixels.shape[0], 3, pixels.shape[1] // self.size, pixels.shape[2] // self.size)

    def spread(self, gain: Tensor) -> Tensor:
        """From a plane [N, 1, h, w] to the shape of the pixels, interpolated so that no block edge shows."""
        height, width = self.size * gain.shape[2], self.size * gain.shape[3]
        padded = functional.pad(gain, (1, 1, 1, 1), mode="replicate")
        beside = torch.cat([padded[..., :-2], padded[..., 1:-1], padded[..., 2:]], 1)
        rows = (beside.flatten(2).transpose(1, 2) @ self.across).reshape(len(gain), -1, 3 * width)
        firsts = self.group * torch.arange(gain.shape[2] // self.group, device=gain.device)
        index = firsts[:, None] + torch.arange(self.group + 2, device=gain.device)
        above_and_below = rows.index_select(1, index.flatten()).unflatten(1, (-1, self.group + 2))
        spread: Tensor = self.down @ above_and_below
        return spread.reshape(len(gain), height, width, 3)


def cosine_basis(block: int, count: int) -> Tensor:
    """The `count` smoothest orthonormal patterns of a block, [count, block, block, 3]; zero beyond the last.

    Colour patterns rank as if they were two steps finer than grey ones, since pictures carry less detail in colour.
    """
    waves = torch.cos(torch.pi / block * torch.arange(block)[:, None] * (torch.arange(block) + 0.5))
    colours = torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]])
    order = sorted(product(range(block), range(block), range(3)), key=lambda e: math.hypot(*e[:2]) + 2.1 * bool(e[2]))
    basis = torch.zeros(count, block, block, 3)
    for pattern, (down, across, colour) in zip(basis, order, strict=False):
        pattern += waves[down, :, None, None] * waves[across, None, :, None] * colours[colour]
        pattern /= pattern.norm()
    return basis


def repeated(plane: Tensor, times: int) -> Tensor:
    """From [N, 1, h, w] to [N, h, w, times]. ONNX Runtime repeats by a product faster than it broadcasts."""
    return plane.squeeze(1).unsqueeze(3) @ plane.new_ones(1, times)


class Restoration(nn.Module):
    """Removes noise and colour error from the relit pixels R x Î [N, H, W, 3], in levels that may pass 255.

    It reads each block as a few patterns, turns each up or down by a gate, as a Wiener filter would, and corrects
    them. Then it chooses how much of the result to blend in: where there is no noise, every detail passes through.
    """

    def __init__(self, architecture: Format3Architecture) -> None:
        super().__init__()
        self.block = architecture.block
        top = architecture.widths[0]
        # The reader and the writer start as a transform and its inverse, so the U-Net has only the change to learn.
        basis = cosine_basis(self.block, top)
        # The mean is scaled down and the rest up, so that all features start at about the same size.
        scale = torch.tensor([0.3] + [2.0] * (top - 1)).reshape(-1, 1, 1, 1)
        # The reader overlaps the neighbouring blocks by a pixel, which hides the seams.
        self.reader = nn.Parameter(functional.pad(basis * scale, (0, 0, 1, 1, 1, 1)))
        self.writer = nn.Parameter((basis / scale).transpose(0, 1).flatten(2).contiguous())
        self.noise_level = near_zero_init(nn.Conv2d(2, top, 1))
        self.levels = u_net(architecture.widths, attention=architecture.attention, deep=False)
        self.last = nn.Sequential(nn.Conv2d(top, top, 3, padding=1), nn.LeakyReLU(0.1, inplace=True))
        self.correction = near_zero_init(nn.Conv2d(top, top, 1))
        self.blend = nn.Conv2d(top, 1, 1)
        self.gates = near_zero_init(nn.Conv2d(top, top, 1))

    def forward(self, relit: Tensor, conditioning: Tensor, dimming: Tensor | float = 1.0) -> Tensor:
        """`conditioning` [N, 2, h, w] is the log gain and the lift. The result is scaled by `dimming`."""
        # Scales go into the small matrices, since each pass over the frame costs a thirtieth of its time.
        patterns = read_blocks(relit, self.reader / WHITE, self.block)
        last = self.last(self.levels(patterns + self.noise_level(conditioning.to(relit.dtype))))
        # Inside the bias, the 1 costs no pass over the features.
        gates = functional.conv2d(last, self.gates.weight, cast(Tensor, self.gates.bias) + 1)
        denoised = (patterns.to(relit.dtype) * gates + self.correction(last)).to(relit.dtype).permute(0, 2, 3, 1)
        with torch.autocast(relit.device.type, enabled=False):  # bfloat16 cannot hold 256 levels and their fractions
            fade = (conditioning[:, :1] / FULLY_RESTORED).clamp(0.0, 1.0)
            blend = dimming * fade * torch.sigmoid(self.blend(last.to(relit.dtype)))
            kept = repeated((dimming - blend).to(relit.dtype), 3 * self.block).flatten(2).unsqueeze(2)
            blend = repeated(blend.to(relit.dtype), denoised.shape[3])
            denoised_pixels = write_blocks(denoised * blend, self.writer * WHITE)
        return (block_rows(relit, self.block) * kept + denoised_pixels).reshape(relit.shape)


def soft_excess(log_level: Tensor) -> Tensor:
    """max(log_level, 0) with its corner rounded. ONNX Runtime's Softplus is five times slower."""
    return (log_level + (log_level * log_level + SHOULDER**2).sqrt()) / 2


def highlight_rolloff(log_gain: Tensor, log_level: Tensor) -> Tensor:
    return torch.maximum(log_gain - soft_excess(log_gain + log_level), log_gain.clamp(max=0.0))


class Light(NamedTuple):
    """Planes [N, 1, h, w]. `lift` is the part of the log gain that the user's controls added."""

    illumination: Tensor
    log_gain: Tensor
    lift: Tensor


class Format3Net(nn.Module):
    def __init__(self, architecture: Format3Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.blocks = Blocks(architecture.block, architecture.size_multiple // architecture.block)
        self.decomposition = Decomposition(architecture.decomposition_width)
        self.enhancement = IlluminationEnhancement(
            architecture.enhancement_width, architecture.surround_widths, attention=architecture.attention
        )
        self.restoration = Restoration(architecture)
        # What `relight` expects to have been added to each level. A square root would be far too steep at black.
        self.offset = HALF_LEVEL if architecture.curve else 0.0

    def relight(self, pixels: Tensor, means: Tensor, light: Light) -> tuple[Tensor, Tensor]:
        """Equation 16 along the curve, from each block's mean colour and its light. Also returns the log gain used.

        A thumbnail's gain spills from a shadow onto the lit rock beside it, so each block takes only as much of it
        as fits below white.
        """
        log_level = log_brightest(means - self.offset)
        if not self.architecture.curve:
            log_gain = highlight_rolloff(light.log_gain, log_level)
            return pixels * self.blocks.spread(log_gain.exp().to(pixels.dtype)), log_gain

        added = light.log_gain.exp() - 1
        # How much of the light that is added at the illumination's level the square root adds at the block's own.
        reach = ((light.illumination - log_level) / 2).exp()
        log_gain = highlight_rolloff((1 + reach * added.relu()).log(), log_level)
        root = pixels.sqrt()
        factor = (log_gain.exp() - 1) * (log_level / 2).exp() * WHITE**0.5
        # In this order the pixels are not needed again, which leaves more room in the cache.
        return root * (root + self.blocks.spread(factor.to(pixels.dtype))), log_gain

    def restore(self, relit: Tensor, log_gain: Tensor, light: Light, dimming: Tensor | float = 1.0) -> Tensor:
        """The gain says how much the noise has grown. Without the lift, the controls would be undone as an error."""
        restored: Tensor = self.restoration(relit, torch.cat([log_gain, light.lift], 1), dimming)
        return restored


def scene_cut(change: Tensor) -> Tensor:
    """From 0, to 1 when most of the light has changed."""
    changed = (functional.avg_pool2d(change, CUT_CELL).abs() > CELL_CHANGE).float().mean()
    return ((changed - CUT_SHARE[0]) / (CUT_SHARE[1] - CUT_SHARE[0])).clamp(0.0, 1.0)


def filter_exposure(state: Tensor, illumination: Tensor, log_gain: Tensor, adaptation: Tensor) -> tuple[Tensor, Tensor]:
    """Return the filtered log gain, and the next state, which moves by `adaptation`, or at once at a scene cut.

    Where the light is as it has been, a new gain is only flicker from the network, and is taken back. The
    correction is smooth and is measured only there, so no shape from an earlier frame can show.
    """
    now = torch.cat([illumination, log_gain], 1)
    before = state.reshape(1, 2, *THUMBNAIL)
    rate = torch.maximum(adaptation, scene_cut(illumination - before[:, :1]))
    lag = (1 - rate) * (before - now)
    unchanged = (-(lag[:, :1] / UNCHANGED).square()).exp()
    cells = functional.avg_pool2d(torch.cat([unchanged * lag[:, 1:], unchanged], 1), HELD_CELL)
    whole = cells.mean((2, 3), keepdim=True)
    global_correction = whole[:, :1] / (whole[:, 1:] + MIN_UNCHANGED_SHARE)
    correction = (cells[:, :1] + MIN_UNCHANGED_SHARE * global_correction) / (cells[:, 1:] + MIN_UNCHANGED_SHARE)
    return log_gain + resize(correction, THUMBNAIL), (now + lag).flatten()


def shadow_log_gain(illumination: Tensor) -> Tensor:
    """The least gain that a shadow gets. Paired photographs alone teach a network to leave black passages black."""
    return (SHADOW_SLOPE * (LOG_SHADOW - illumination)).clamp(0.0, LOG_SHADOW_GAIN)


class Format3Graph(nn.Module):
    exposure_length = STATE_LENGTH

    def __init__(self, network: Format3Net) -> None:
        super().__init__()
        self.network = network

    def to_fp16(self) -> "Format3Graph":
        """A copy with the full-size work in fp16, where 255 levels at the greatest gain still fit.

        The light modules stay in fp32: they are small, take logarithms and means, and carry the exposure along.
        """
        graph = copy.deepcopy(self)
        graph.network.blocks.half()
        graph.network.restoration.half()
        return graph

    def forward(
        self, frame: Tensor, fraction: Tensor, exposure: Tensor, controls: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        network = self.network
        strength, brightness, max_gain, shadow_lift, adaptation = (controls[i] for i in range(5))
        precision = network.restoration.reader.dtype
        pixels = (frame.to(precision) + (fraction.to(precision) / 256 + network.offset)).unsqueeze(0)
        means = network.blocks.means(pixels).float()
        thumbnail = make_thumbnail(means) - network.offset

        illumination = network.decomposition(thumbnail)
        chosen_gain = guided_upsample(LOG_LIT - illumination, network.enhancement.coefficients(thumbnail, illumination))
        chosen_gain, exposure = filter_exposure(exposure, illumination, chosen_gain, adaptation)
        log_gain = torch.maximum(chosen_gain, shadow_lift * shadow_log_gain(illumination))
        log_gain = strength * torch.minimum(log_gain + brightness.log().relu(), max_gain.log())
        # Taken away along the curve, light would leave dark detail at black.
        dimming = (strength * brightness.log().clamp(max=0.0)).exp()

        light = Light(*(resize(plane, means.shape[2:]) for plane in (illumination, log_gain, log_gain - chosen_gain)))
        restored = network.restore(*network.relight(pixels, means, light), light, dimming)
        # A cast truncates, and half a level makes it round.
        rounded = restored if network.offset else restored + HALF_LEVEL
        picture = rounded.clamp(0.0, WHITE).reshape(frame.shape).to(torch.uint8)
        return picture, illumination.exp()[0, 0], dimming * log_gain.exp()[0, 0], exposure
