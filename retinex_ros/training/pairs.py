"""Folders of dark and lit photographs, paired by name and split by scene."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.live.yuv420 import halved
from retinex_ros.media.images import list_images, read_image

# Lit images whose layouts correlate above this show one scene. In LOL, retakes score over 0.9.
SAME_SCENE = 0.85
LARGE_SIDE = 1100


@dataclass(frozen=True)
class Pair:
    name: str
    dark: NDArray[np.uint8]
    lit: NDArray[np.uint8]


def by_stem(folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in list_images(folder):
        if paths.setdefault(path.stem, path) != path:
            raise RetinexError(f"{paths[path.stem]} and {path} have the same name, so their pairing is ambiguous")
    return paths


def load_pairs(dark_folder: Path, lit_folder: Path, *, min_side: int) -> list[Pair]:
    dark_paths, lit_paths = by_stem(dark_folder), by_stem(lit_folder)
    if unpaired := sorted(dark_paths.keys() ^ lit_paths.keys()):
        first = (dark_paths | lit_paths)[unpaired[0]]
        raise RetinexError(f"{first} has no partner of the same name in the other folder ({len(unpaired)} unpaired)")
    pairs = []
    for name, path in dark_paths.items():
        dark, lit = read_image(path, as_bgr8=True), read_image(lit_paths[name], as_bgr8=True)
        if dark.shape != lit.shape:
            raise RetinexError(f"{path} and {lit_paths[name]} differ in size")
        if min(dark.shape[:2]) < min_side:
            raise RetinexError(f"{path} is smaller than the {min_side}-pixel crop; lower --crop")
        pairs.append(Pair(name, dark, lit))
    if np.mean([pair.dark.mean() > pair.lit.mean() for pair in pairs]) > 0.5:
        raise RetinexError(f"{dark_folder} is brighter than {lit_folder}; give the dark folder first")
    return pairs


def layout(image: NDArray[np.uint8]) -> NDArray[np.float64]:
    """A unit vector that does not change with exposure."""
    small = cv2.resize(image, (24, 16), interpolation=cv2.INTER_AREA).mean(2).ravel()
    centred: NDArray[np.float64] = small - small.mean()
    return centred / (np.linalg.norm(centred) + 1e-9)


def group_by_scene(pairs: list[Pair]) -> list[list[Pair]]:
    layouts = np.array([layout(pair.lit) for pair in pairs])
    scene = np.arange(len(pairs))
    for first, second in np.argwhere(np.triu(layouts @ layouts.T > SAME_SCENE, 1)):
        scene[scene == scene[second]] = scene[first]
    return [[pairs[index] for index in np.flatnonzero(scene == label)] for label in np.unique(scene)]


def split_by_scene(pairs: list[Pair], *, validation_share: float, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Return training and validation pairs. Several exposures of one scene never land on both sides."""
    if not validation_share:
        return pairs, []
    scenes = group_by_scene(pairs)
    if len(scenes) < 2:
        raise RetinexError("the pairs show one scene; training needs two or more, to set one aside for validation")
    shuffled = [scenes[index] for index in np.random.default_rng(seed).permutation(len(scenes))]
    aside = min(max(round(validation_share * len(scenes)), 1), len(scenes) - 1)
    training = [pair for scene in shuffled[aside:] for pair in scene]
    validation = [pair for scene in shuffled[:aside] for pair in scene]
    return training, validation


def load_photographs(folder: Path) -> list[Frame]:
    """Large ones are halved, which also takes out their own noise and softness."""
    photographs = []
    for path in list_images(folder):
        photograph = read_image(path, as_bgr8=True)
        while min(photograph.shape[:2]) >= LARGE_SIDE:
            photograph = halved(photograph)
        photographs.append(photograph)
    return photographs


def split_photographs(
    photographs: list[Frame], *, validation_share: float, seed: int
) -> tuple[list[Frame], list[Frame]]:
    shuffled = [photographs[index] for index in np.random.default_rng(seed).permutation(len(photographs))]
    aside = int(validation_share * len(shuffled))
    return shuffled[aside:], shuffled[:aside]
