"""Augmented training samples: a crop for the restoration, and a thumbnail of the whole view for the light modules."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from retinex_ros.networks.illumination import THUMBNAIL
from retinex_ros.simulation.lamps import glare, uneven_light
from retinex_ros.simulation.sensor import (
    Levels,
    add_coloured_strokes,
    add_glare,
    add_haze,
    add_jpeg_artefacts,
    add_lens_blur,
    add_sensor_noise,
    re_expose,
)
from retinex_ros.training.pairs import Pair
from retinex_ros.training.recipe import Recipe

LIT_SHARE, COVERED_SHARE = 0.08, 0.01
# Darkened lit images stand in for cameras whose noise is unlike the photographs'.
OTHER_CAMERA_SHARE = 0.15
# Of those: the ones with a soft lens, and the ones with more than 8 bits, as merged keyframes have too.
SOFT_SHARE, DEEP_SHARE = 0.25, 0.35
# One scene should come out alike whatever exposure it was taken at.
RE_EXPOSED_SHARE = 0.3
JPEG_SHARE = 0.1
MONO_SHARE = 0.04
COLOUR_CAST_SHARE = 0.08
COLOURED_LAMP_SHARE = 0.1
DUST_SHARE, GLARE_SHARE = 0.03, 0.04
LIFTED_SHARE = 0.25
# A covered lens is brightened this much, which shows that there is noise and nothing else.
COVERED_GAIN = 6.0
# Thumbnails are cut from copies this much smaller, which is many times faster.
REDUCTION = 4


class Batch(NamedTuple):
    """Crops are [N, crop, crop, 3] and thumbnails [N, 3, 48, 72], in levels 0 to 255.

    `log_lift` [N, 1, 48, 72] is added to the gain and to the lit image alike.
    `placement` [N, 2, 3] maps a crop's coordinates to its thumbnail's, as `affine_grid` takes them.
    """

    dark: Tensor
    lit: Tensor
    dark_thumbnail: Tensor
    lit_thumbnail: Tensor
    log_lift: Tensor
    placement: Tensor


@dataclass(frozen=True)
class CropWindow:
    """A part of a photograph that plays the camera's frame, and a crop inside it. Both are (x, y) in pixels."""

    corner: NDArray[np.int_]
    size: NDArray[np.int_]
    crop_corner: NDArray[np.int_]
    crop: int

    @classmethod
    def draw(cls, rng: np.random.Generator, image: Levels, crop: int) -> "CropWindow":
        whole = np.array(image.shape[1::-1])
        size = np.clip((whole * rng.uniform(0.8, 1.3, 2)).astype(int), crop, whole)
        corner = rng.integers(0, whole - size + 1)
        return cls(corner, size, rng.integers(0, size - crop + 1), crop)

    def cut(self, image: Levels, reduced: Levels) -> tuple[Levels, Levels]:
        """Return the crop and the thumbnail."""
        x, y = self.corner + self.crop_corner
        (left, top), (right, bottom) = self.corner // REDUCTION, (self.corner + self.size) // REDUCTION
        thumbnail = cv2.resize(reduced[top:bottom, left:right], THUMBNAIL[::-1], interpolation=cv2.INTER_AREA)
        return image[y : y + self.crop, x : x + self.crop].astype(np.float32), thumbnail

    def cut_mask(self, mask: Levels) -> tuple[Levels, Levels]:
        """The same for a mask that covers the view."""
        scale = mask.shape[::-1] / self.size
        to_mask = np.column_stack([np.diag(scale), (self.crop_corner + 0.5) * scale - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(mask, to_mask, (self.crop, self.crop), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        thumbnail = cv2.resize(mask, THUMBNAIL[::-1], interpolation=cv2.INTER_AREA)
        return cv2.merge([crop] * 3), cv2.merge([thumbnail] * 3)

    def placement(self) -> Levels:
        return np.column_stack([np.diag(self.crop / self.size), (2 * self.crop_corner + self.crop) / self.size - 1])


def log_lift(rng: np.random.Generator, lit_thumbnail: Levels) -> Levels:
    """What a user's controls might add to the log gain [48, 72]: more light overall, and opened shadows."""
    if rng.random() > LIFTED_SHARE:
        return np.zeros(THUMBNAIL, np.float32)
    light = cv2.GaussianBlur(np.log(cv2.cvtColor(lit_thumbnail, cv2.COLOR_BGR2GRAY) + 1), (0, 0), rng.uniform(0.5, 2))
    shadows = np.clip(rng.uniform(0.3, 1) * (np.log(rng.uniform(40, 120)) - light), 0, 2)
    return np.asarray(shadows + rng.choice([0, rng.uniform(0, 0.7)]), np.float32)


class Batches(Dataset[Batch]):
    """Batch number `step` depends only on the seed and the step, so a resumed run sees what a whole one would."""

    def __init__(self, pairs: list[Pair], recipe: Recipe) -> None:
        self.pairs = pairs
        self.recipe = recipe
        dark_share = 1 - recipe.uneven_share - LIT_SHARE - COVERED_SHARE
        self.shares = {"dark": dark_share, "uneven": recipe.uneven_share, "lit": LIT_SHARE, "covered": COVERED_SHARE}
        self.reduced = [(self.reduce(pair.dark), self.reduce(pair.lit)) for pair in pairs]

    @staticmethod
    def reduce(image: Levels) -> Levels:
        scale = 1 / REDUCTION
        return cv2.resize(image.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, step])
        columns = zip(*(self.sample(rng) for _ in range(self.recipe.batch)), strict=True)
        dark, lit, *thumbnails, lift, placement = (torch.from_numpy(np.stack(column)).float() for column in columns)
        dark_thumbnail, lit_thumbnail = (thumbnail.permute(0, 3, 1, 2).contiguous() for thumbnail in thumbnails)
        return Batch(dark, lit, dark_thumbnail, lit_thumbnail, lift[:, None], placement)

    def sample(self, rng: np.random.Generator) -> list[Levels]:
        index = int(rng.integers(len(self.pairs)))
        pair, (reduced_dark, reduced_lit) = self.pairs[index], self.reduced[index]
        view = CropWindow.draw(rng, pair.lit, self.recipe.crop)
        # From here on, `dark` and `lit` are each a crop and a thumbnail, which are lit and coloured alike.
        dark, lit = list(view.cut(pair.dark, reduced_dark)), list(view.cut(pair.lit, reduced_lit))
        other_camera = rng.random() < OTHER_CAMERA_SHARE
        dark, lit = self.light(rng, view, *self.expose(rng, dark, lit, other_camera=other_camera))
        if rng.random() < DUST_SHARE:
            dust = rng.uniform(0.1, 0.5)
            dark, lit = add_haze(dark, dust), add_haze(lit, dust)
        if rng.random() < GLARE_SHARE:
            glares = view.cut_mask(glare(rng))
            dark, lit = add_glare(dark, glares), add_glare(lit, glares)

        images = [dark[0], lit[0], dark[1], lit[1]]
        if rng.random() < COLOUR_CAST_SHARE:
            cast = np.diag(rng.uniform(0.75, 1.05, 3))
            images = [cv2.transform(image, cast) for image in images]
        if rng.random() < MONO_SHARE:
            images = [cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for image in images]
        images[0] = np.clip(images[0], 0, 255)
        if not (other_camera and rng.random() < DEEP_SHARE):
            images[0] = cv2.convertScaleAbs(images[0])
            if rng.random() < JPEG_SHARE:
                images[0] = add_jpeg_artefacts(rng, images[0])
        images.append(log_lift(rng, images[3]))

        placement = view.placement()
        for axis, flip_code in enumerate((1, 0)):
            if rng.random() < 0.5:
                images = [cv2.flip(image, flip_code) for image in images]
                placement[axis, 2] *= -1
        return [*images, placement]

    def expose(
        self, rng: np.random.Generator, dark: list[Levels], lit: list[Levels], *, other_camera: bool
    ) -> tuple[list[Levels], list[Levels]]:
        if other_camera:
            if self.recipe.painted_share and rng.random() < self.recipe.painted_share:
                lit = [add_coloured_strokes(rng, lit[0]), lit[1]]
            lit = [add_lens_blur(rng, lit[0]), lit[1]] if rng.random() < SOFT_SHARE else lit
            exposure = 2 ** rng.uniform(-4.5, -1.5)
            dark = [add_sensor_noise(rng, exposure * lit[0]), exposure * lit[1]]
        elif rng.random() < RE_EXPOSED_SHARE:
            towards_lit = rng.uniform(-0.3, 0.35)
            dark = [re_expose(low, high, towards_lit) for low, high in zip(dark, lit, strict=True)]
        return dark, lit

    def light(
        self, rng: np.random.Generator, view: CropWindow, dark: list[Levels], lit: list[Levels]
    ) -> tuple[list[Levels], list[Levels]]:
        """Choose what the camera saw, and what should come out."""
        lighting = rng.choice(list(self.shares), p=list(self.shares.values()))
        if lighting == "lit":
            return lit, lit
        if lighting == "covered":
            level = rng.uniform(0, 3)
            flat = [np.full_like(image, level) for image in lit]
            return [rng.poisson(flat[0]).astype(np.float32), flat[1]], [COVERED_GAIN * image + 2 for image in flat]

        if lighting == "uneven":
            masks = view.cut_mask(uneven_light(rng))
            if rng.random() < COLOURED_LAMP_SHARE:
                absorbed = rng.uniform(0, 0.4, 3).astype(np.float32)
                lit = [high * (1 - mask * absorbed) for high, mask in zip(lit, masks, strict=True)]
            dark = [low + mask * (high - low) for low, high, mask in zip(dark, lit, masks, strict=True)]
        return dark, lit
