"""The whole per-frame computation, as it is exported. docs/formats.md specifies its inputs and outputs."""

import copy
import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.live.metering import BORDER
from retinex_ros.live.model import Controls
from retinex_ros.networks.blocks import BLOCK, Planes, block_means, from_samples
from retinex_ros.networks.colour_cast import colour_of_black
from retinex_ros.networks.dehazing import veil_removal, visibility_of
from retinex_ros.networks.exposure_filter import STATE_LENGTH, filter_exposure, filter_veil
from retinex_ros.networks.fusion import MOST_FRAMES, History
from retinex_ros.networks.illumination import WHITE, make_thumbnail
from retinex_ros.networks.layers import box_blur, resize
from retinex_ros.networks.relighting import (
    CONTRAST,
    SATURATION,
    Light,
    Relighting,
    limited,
    slope_and_lift,
    to_bgr,
    to_luma,
    to_yuv,
)
from retinex_ros.networks.retinex import RetinexNet

# Illumination below this counts as shadow. Each stop below it is given back by this share, up to this gain.
LOG_SHADOW = math.log(85 / WHITE)
SHADOW_SLOPE = 0.8
LOG_SHADOW_GAIN = math.log(8)
# The gain that a place may have with no signal, and how much more for each level above black.
VOID_GAIN, GAIN_PER_LEVEL = 2.0, 30.0
# The black level is known to about this share of itself, or this many levels. What is within that is no signal.
BLACK_DOUBT, MOST_DOUBT = 0.12, 0.6
# The less noise an average has, the more contrast it can take, which corners and tags are found by.
SETTLED_CONTRAST = 0.25
# In levels of chroma.
LEAST_COLOUR = 0.05


class Outputs(NamedTuple):
    picture: Tensor
    illumination: Tensor
    gain: Tensor
    visibility: Tensor
    average_preview: Tensor
    next_exposure: Tensor
    next_average_luma: Tensor
    next_average_chroma: Tensor
    next_history: Tensor


class Lighting(NamedTuple):
    """What the light modules make of the thumbnail."""

    light: Light
    cast: Tensor
    illumination: Tensor
    gain: Tensor
    visibility: Tensor
    next_exposure: Tensor


def shadow_log_gain(illumination: Tensor) -> Tensor:
    """The least gain that a shadow gets. Paired photographs alone teach a network to leave black passages black."""
    return (SHADOW_SLOPE * (LOG_SHADOW - box_blur(illumination, 3))).clamp(0.0, LOG_SHADOW_GAIN)


def without_border(thumbnail: Tensor) -> Tensor:
    """A letterbox or a fisheye's corners, known by being black in all four corners, take the scene's mean colour."""
    black = (to_luma(thumbnail) < BORDER).float()
    corners = black[..., :1, :1] * black[..., :1, -1:] * black[..., -1:, :1] * black[..., -1:, -1:]
    scene = 1 - corners * functional.max_pool2d(black, 3, 1, 1)
    mean = (thumbnail * scene).mean((2, 3), keepdim=True) / (scene.mean() + 1e-3)
    return mean + scene * (thumbnail - mean)


class Graph(nn.Module):
    """What the two exported forms share."""

    exposure_length = STATE_LENGTH

    def __init__(self, network: RetinexNet) -> None:
        super().__init__()
        self.network = network
        self.relighting = Relighting()

    def to_fp16(self) -> "Graph":
        """A copy with the two full-size networks in fp16. The state and the light need the precision of fp32."""
        graph = copy.deepcopy(self)
        network = graph.network
        for layer in (*network.fusion.modules(), *network.restoration.modules()):
            if isinstance(layer, nn.Conv2d):
                layer.half()
        return graph

    def light(self, means: Tensor, exposure: Tensor, controls: Controls, settled: Tensor) -> Lighting:
        """`settled` is from 0 for a still to 1 for an average that is as long as it gets."""
        network, strength = self.network, controls.strength
        # The light modules see the frame as it would be under a steady lamp.
        steadying = (-controls.flicker).exp()
        yuv = make_thumbnail(means)
        thumbnail = (without_border(to_bgr(yuv)) - controls.black_level).relu() * steadying
        density, veil_state = filter_veil(exposure, network.veil(thumbnail), controls.adaptation)
        veil, stretch = veil_removal(thumbnail, density, strength * controls.dehaze)
        clear = (thumbnail - veil).relu() * stretch

        illumination = network.decomposition(clear)
        chosen = network.enhancement(clear, illumination)
        chosen, light_state = filter_exposure(exposure, illumination, chosen, controls.adaptation)
        log_gain = torch.maximum(chosen, controls.shadow_lift * shadow_log_gain(illumination))
        gain = (strength * (log_gain + controls.brightness.log().relu())).exp()
        signal = (box_blur(to_luma(clear), 3) - (BLACK_DOUBT * controls.black_level).clamp(max=MOST_DOUBT)).relu()
        scale = stretch * (-strength * controls.flicker).exp()
        gain = torch.minimum(torch.minimum(gain, VOID_GAIN + GAIN_PER_LEVEL * signal), controls.max_gain / scale)

        slope, lift = slope_and_lift(gain, clear, CONTRAST + SETTLED_CONTRAST * settled)
        # Where little light is added, black and its colour stay as the camera has them, so a lit frame is left alone.
        added = (gain - 1).relu()
        floor = controls.black_level * (1 - 1 / (1 + added).square()) + veil / steadying
        # A grey camera has no cast.
        cast = network.colour_cast(thumbnail) * (yuv[:, 1:].abs().mean() / LEAST_COLOUR).clamp(max=1.0)
        cast = cast + colour_of_black(yuv, controls.black_level)
        return Lighting(
            light=Light(floor, torch.minimum(slope * scale, controls.max_gain), lift),
            cast=cast * (1 - 1 / (1 + SATURATION * added)),
            illumination=illumination.exp(),
            gain=gain * scale,
            visibility=visibility_of(thumbnail, density),
            next_exposure=torch.cat([light_state, veil_state]),
        )

    def enhance(
        self, frame: Planes, aligned: Planes, history: Tensor, exposure_ratio: Tensor, values: Tensor, exposure: Tensor
    ) -> Outputs:
        """The picture is each block's samples, not yet cast."""
        controls = Controls(*(values[index] for index in range(len(Controls._fields))))
        blocks = history.shape[2:]
        ratio = resize(exposure_ratio[None, None], blocks)
        remembered = History.unpacked(controls.memory * history)
        average, frames, noise, _ = self.network.fusion(frame, aligned, ratio, remembered, controls.repeated)
        means = block_means(average)

        cells = functional.avg_pool2d(means, 2)
        lighting = self.light(cells, exposure, controls, (frames.mean() - 1) / (MOST_FRAMES - 1))
        cast = functional.interpolate(functional.pad(lighting.cast, (0, 0, 0, 0, 1, 0)), blocks)
        samples, texture = self.network.restoration(average, means, frames, noise, cast)

        light = Light(*resize(torch.cat(lighting.light, 1), cells.shape[2:]).chunk(3, 1))
        dimming = (controls.strength * controls.brightness.log().clamp(max=0.0)).exp()
        return Outputs(
            picture=self.relighting(
                samples, dimming * limited(light, cells, functional.max_pool2d(means[:, :1], 2), controls.max_gain)
            ),
            illumination=lighting.illumination[0, 0],
            gain=dimming * lighting.gain[0, 0],
            visibility=lighting.visibility,
            average_preview=means[:, :1],
            next_exposure=lighting.next_exposure,
            next_average_luma=average.luma,
            next_average_chroma=average.chroma,
            next_history=torch.cat([frames, noise, texture], 1),
        )


class CpuGraph(Graph):
    """From YUV planes and a state that is aligned with them, to each block's samples."""

    def forward(
        self,
        luma: Tensor,
        chroma: Tensor,
        exposure_ratio: Tensor,
        controls: Tensor,
        exposure: Tensor,
        average_luma: Tensor,
        average_chroma: Tensor,
        history: Tensor,
    ) -> Outputs:
        frame, aligned = Planes(luma[None, None], chroma[None]), Planes(average_luma, average_chroma)
        outputs = self.enhance(frame, aligned, history, exposure_ratio, controls, exposure)
        return outputs._replace(picture=outputs.picture.to(torch.uint8))


def warped(planes: Tensor, flow: Tensor, padding: str) -> Tensor:
    """`flow` [1, 2, h, w] is in widths and heights."""
    height, width = planes.shape[2:]
    across, down = resize(flow, (height, width))[0]
    columns, rows = (torch.arange(length, device=flow.device).float() + 0.5 for length in (width, height))
    grid = torch.stack([across + columns / width, down + rows[:, None] / height], 2) * 2 - 1
    return functional.grid_sample(planes, grid[None], "bilinear", padding, align_corners=False)


class FrameGraph(Graph):
    """With the work that OpenCV does around the graph on a CPU. On a GPU, the state then never leaves the device."""

    def forward(
        self,
        frame: Tensor,
        fraction: Tensor,
        flow: Tensor,
        exposure_ratio: Tensor,
        controls: Tensor,
        exposure: Tensor,
        average_luma: Tensor,
        average_chroma: Tensor,
        history: Tensor,
    ) -> Outputs:
        levels = (frame.float() + fraction.float() / 256).permute(2, 0, 1)[None]
        yuv = to_yuv(levels)
        flow = flow.permute(2, 0, 1)[None]
        planes = Planes(yuv[:, :1], functional.avg_pool2d(yuv[:, 1:], BLOCK // 2))
        aligned = Planes(
            warped(average_luma, flow, "border"),
            warped(average_chroma, flow, "border"),
        )
        history = warped(history, flow, "zeros")
        outputs = self.enhance(planes, aligned, history, exposure_ratio, controls, exposure)
        luma, chroma = from_samples(outputs.picture)
        picture = to_bgr(torch.cat([luma, resize(chroma - 128.5, luma.shape[2:])], 1)).clamp(0.0, WHITE)
        return outputs._replace(picture=picture[0].permute(1, 2, 0).to(torch.uint8))
