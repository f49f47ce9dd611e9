"""Samples for the light modules: thumbnails of whole views, in the dark, under lamps and behind dust."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from retinex_ros.image import Frame
from retinex_ros.live.metering import GRID, black_level_of
from retinex_ros.networks.illumination import THUMBNAIL
from retinex_ros.simulation.lamps import COLUMNS, ROWS, glare, headlamp, patches, uneven_light
from retinex_ros.simulation.sensor import Sensor, blurred, log_uniform
from retinex_ros.training.clips import stacked
from retinex_ros.training.pairs import Pair
from retinex_ros.training.recipe import Recipe

Levels = NDArray[Any]

LIT_SHARE = 0.09
# Lit images that a simulated camera films stand in for other tone curves. Of those, these are photographs.
SIMULATED_SHARE, PHOTOGRAPH_SHARE = 0.2, 0.7
# One scene should come out alike whatever exposure it was taken at.
RE_EXPOSED_SHARE = 0.3
MONO_SHARE, COLOUR_CAST_SHARE, COLOURED_LAMP_SHARE, GLARE_SHARE = 0.04, 0.08, 0.1, 0.04
UPSIDE_DOWN_SHARE = 0.1
# The first samples are seen twice. They include the simulated ones, since unfamiliar views are the least steady.
SECOND_VIEW_SHARE = 0.35
# Of the second views.
BORDER_SHARE, CAPTION_SHARE = 0.15, 0.1
# A photograph is a fit target for the exposure if its mean level is within these.
WELL_EXPOSED = (85, 165)
# Thumbnails are cut from copies of this size, which is many times faster.
REDUCED = (144, 100)
# The second view of a scene is shifted by this many cells, down and across.
SHIFT = 4


class Thumbnails(NamedTuple):
    """[N, 3, 48, 72] in levels above black."""

    dark: Tensor
    lit: Tensor
    # The first few dark ones as a camera beside the first sees them, and a mask of what is scene in that view.
    second: Tensor
    second_mask: Tensor
    # Other views, half of them behind dust, and the share of their light that it takes [N, 1, 48, 72].
    dusty: Tensor
    density: Tensor


def reduce(image: Frame) -> Levels:
    return cv2.resize(image.astype(np.float32), REDUCED, interpolation=cv2.INTER_AREA)


def random_views(rng: np.random.Generator, images: list[Levels]) -> list[Levels]:
    """The same random part of each, flipped alike, at the size of the lamps' masks."""
    size = np.minimum(np.multiply(REDUCED, rng.uniform(0.8, 1.3, 2)).astype(int), REDUCED)
    left, top = rng.integers(np.subtract(REDUCED, size) + 1)
    across = rng.choice([1, -1])
    # Most cameras are upright, and which way is up says much about the light.
    down = -1 if rng.random() < UPSIDE_DOWN_SHARE else 1
    parts = (image[top : top + size[1], left : left + size[0]][::down, ::across] for image in images)
    return [cv2.resize(cv2.blur(part, (2, 2)), (COLUMNS, ROWS)) for part in parts]


def re_exposed(dark: Levels, lit: Levels, towards_lit: float) -> Levels:
    """Another exposure, part of the way to the lit one in stops. Plain scaling would lose the camera's tone curve."""
    return np.clip((dark + 1) * cv2.pow((lit + 1) / (dark + 1), towards_lit) - 1, 0, 255)


def to_linear(levels: Levels) -> Levels:
    return cv2.pow((levels + 14) / 269, 2.4)


def lamp_light(rng: np.random.Generator) -> Levels:
    ambient = log_uniform(rng, 0.02, 1)
    return np.asarray(ambient + (1 - ambient) * uneven_light(rng)[..., None])


def filmed(rng: np.random.Generator, radiance: Levels) -> Levels:
    """The mean level that some camera gives, with the floor that its clipped noise adds."""
    camera = Sensor(gamma=rng.uniform(2, 2.6), toe=log_uniform(rng, 0.002, 0.012))
    noise = np.float32(log_uniform(rng, 1e-4, 3e-3))
    return camera.tone_curve((radiance + np.sqrt(radiance * radiance + 0.64 * noise * noise)) / 2)


def above_black(view: Levels) -> Levels:
    return np.maximum(view - black_level_of(cv2.resize(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), GRID)), 0)


def with_overlay(rng: np.random.Generator, view: Levels) -> tuple[Levels, Levels]:
    """Sometimes with a letterbox, a fisheye's corners or a caption. Also returns a mask of what is well clear of it."""
    rows, columns = THUMBNAIL
    covered: Levels = np.zeros(THUMBNAIL, np.uint8)
    draw, level = rng.random(), 0.0
    if draw < BORDER_SHARE / 2:
        radius = rng.uniform(0.48, 0.65, 2) * (rng.choice([columns, 1.1 * rows]), rows)
        covered = cv2.ellipse(covered + 1, ((columns / 2, rows / 2), (2 * radius).tolist(), 0), [0], cv2.FILLED)
    elif draw < BORDER_SHARE:
        bars, width = covered if rng.random() < 0.6 else covered.T, int(rng.integers(2, 10))
        bars[:width] = bars[-width:] = 1
    elif draw < BORDER_SHARE + CAPTION_SHARE:
        top, left, level = rng.choice([1, rows - 5]), rng.integers(columns - 20), rng.uniform(50, 130)
        covered[top : top + rng.integers(1, 4), left : left + rng.integers(10, 35)] = 1
    overlaid = np.where(covered[..., None], np.float32(level), view)
    return overlaid, cv2.dilate(covered, np.ones((5, 5), np.uint8)) == 0


def channels_first(view: Levels) -> Levels:
    return np.atleast_3d(view)[: THUMBNAIL[0], : THUMBNAIL[1]].transpose(2, 0, 1)


class ThumbnailSampler:
    def __init__(self, pairs: list[Pair], photographs: list[Frame], recipe: Recipe) -> None:
        self.recipe = recipe
        self.pairs = [(reduce(pair.dark), reduce(pair.lit)) for pair in pairs]
        self.photographs = [reduce(photograph) for photograph in photographs]
        self.well_exposed = [each for each in self.photographs if WELL_EXPOSED[0] < each.mean() < WELL_EXPOSED[1]]

    def draw(self, rng: np.random.Generator) -> Thumbnails:
        count = self.recipe.batch
        views = [self.dark_and_lit(rng, simulated=index < SIMULATED_SHARE * count) for index in range(count)]
        seconds = [
            with_overlay(rng, dark[SHIFT:, SHIFT:]) for dark, _ in views[: max(round(SECOND_VIEW_SHARE * count), 1)]
        ]
        dusty = [self.behind_dust(rng) for _ in range(max(count // 4, 1))]
        dusty += [(dark, 0 * dark[..., 0]) for dark, _ in views[-max(count // 8, 1) :]]
        groups = ([[channels_first(view) for view in sample] for sample in group] for group in (views, seconds, dusty))
        return Thumbnails(*(tensor for group in groups for tensor in stacked(group)))

    def lit_view(self, rng: np.random.Generator, photographs: list[Levels]) -> Levels:
        if photographs and rng.random() < PHOTOGRAPH_SHARE:
            return random_views(rng, [photographs[rng.integers(len(photographs))]])[0]
        return random_views(rng, [self.pairs[rng.integers(len(self.pairs))][1]])[0]

    def dark_and_lit(self, rng: np.random.Generator, *, simulated: bool) -> tuple[Levels, Levels]:
        well_lit = not simulated and rng.random() < LIT_SHARE
        if well_lit:
            dark = lit = self.lit_view(rng, self.well_exposed)
        elif simulated:
            lit = self.lit_view(rng, self.well_exposed)
            dark = filmed(rng, to_linear(lit) * lamp_light(rng) * np.float32(log_uniform(rng, 1 / 200, 1)))
        else:
            dark, lit = self.real_pair(rng)
        if rng.random() < GLARE_SHARE:
            lamp = glare(rng)[..., None]
            dark, lit = dark + lamp * (255 - dark), lit + lamp * (255 - lit)
        if rng.random() < COLOUR_CAST_SHARE:
            cast = rng.uniform(0.75, 1.05, 3).astype(np.float32)
            dark, lit = dark * cast, lit * cast
        if rng.random() < MONO_SHARE:
            dark, lit = (cv2.merge([cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)] * 3) for view in (dark, lit))
        return dark if well_lit else above_black(dark), lit

    def real_pair(self, rng: np.random.Generator) -> tuple[Levels, Levels]:
        dark, lit = random_views(rng, list(self.pairs[rng.integers(len(self.pairs))]))
        if rng.random() < RE_EXPOSED_SHARE:
            dark = re_exposed(dark, lit, rng.uniform(-0.3, 0.35))
        if rng.random() < self.recipe.uneven_share:
            mask = uneven_light(rng)[..., None]
            if rng.random() < COLOURED_LAMP_SHARE:
                lit = lit * (1 - mask * rng.uniform(0, 0.4, 3).astype(np.float32))
            dark = dark + mask * (lit - dark)
        return dark, lit

    def behind_dust(self, rng: np.random.Generator) -> tuple[Levels, Levels]:
        """Koschmieder's law, with the lamp's own light for the sky's. Three views in ten are in clear air."""
        scene = to_linear(self.lit_view(rng, self.photographs))
        distance = np.exp(rng.uniform(0, 1.2) * (blurred(patches(rng), 1.5) - 0.5))
        density = 1 - np.exp(-distance * np.float32(0 if rng.random() < 0.3 else rng.uniform(0.15, 2)))
        glow = (log_uniform(rng, 0.6, 2.5) * scene.mean() * np.exp(rng.normal(0, 0.07, 3))).astype(np.float32)
        radiance = scene + density[..., None] * (glow - scene)
        ambient = rng.uniform(0.1, 1)
        lamp = (ambient + (1 - ambient) * headlamp(rng)) * min(log_uniform(rng, 0.03, 3), 1)
        view = filmed(rng, radiance * lamp[..., None])
        return cv2.merge([view.mean(2)] * 3) if rng.random() < 0.2 else view, density
