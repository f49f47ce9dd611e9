"""A few frames of a photograph, as a moving camera sees it while things cross, appear in and leave the view."""

from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.simulation.sensor import Clip, blurred, log_uniform, sometimes

Image = NDArray[Any]

PARKED_SHARE, CUT_SHARE = 0.2, 0.03
# The odds of no thing in the view, of one and of two.
THING_ODDS = (0.45, 0.4, 0.15)
SRGB = np.linspace(0, 1, 256, dtype=np.float32)
LINEAR = np.where(SRGB <= 0.04045, SRGB / 12.92, ((SRGB + 0.055) / 1.055) ** 2.4).astype(np.float32)


class Shot(NamedTuple):
    # Linear, [frames, side, side, 3].
    reflectance: Clip
    # [frames - 1, 2, 3]: from a pixel of each later frame to where the background was in the frame before.
    motion: NDArray[Any]
    # [frames - 1, side, side]: 1 where that motion does not explain the later frame.
    changed: NDArray[Any]


def painted(rng: np.random.Generator, image: Image) -> Image:
    """With strokes, lettering and panels, as on signs and cables. Photographs have so few that they pass for noise."""
    marked = image.copy()
    for _ in range(rng.integers(2, 9)):
        strong = rng.permutation([1, rng.random() ** 2, rng.uniform(0, 0.2)]) * rng.uniform(80, 255)
        colour = (strong if rng.random() < 0.5 else np.full(3, rng.choice([30, 230]))).tolist()
        corners = (rng.integers(len(image), size=2) + rng.integers(-20, 21, (rng.integers(2, 7), 2))).astype(np.int32)
        kind, thickness = rng.integers(3), int(rng.integers(1, 3))
        if kind == 0:
            cv2.polylines(marked, [corners], False, colour, thickness, cv2.LINE_AA)
        elif kind == 1:
            text = "".join(map(chr, rng.integers(48, 91, 5)))
            cv2.putText(marked, text, corners[0].tolist(), 0, rng.uniform(0.4, 1), colour, thickness, cv2.LINE_AA)
        else:
            cv2.rectangle(marked, corners[0].tolist(), corners[1].tolist(), colour, cv2.FILLED)
    return marked


def patch_of(rng: np.random.Generator, photograph: Image, side: int) -> Image:
    """A random square, scaled to `side` and flipped."""
    span = min(round(side * log_uniform(rng, 0.8, 2.2)), *photograph.shape[:2])
    top, left = (rng.integers(length - span + 1) for length in photograph.shape[:2])
    patch = cv2.resize(photograph[top : top + span, left : left + span], (side, side), interpolation=cv2.INTER_AREA)
    return cv2.flip(patch, int(rng.integers(-1, 2)))


def outline(rng: np.random.Generator, side: int) -> Image:
    """A mask of a wire, a distant person or something large."""
    mask, centre, kind = np.zeros((side, side), np.uint8), rng.uniform(0.15, 0.85, 2) * side, rng.random()
    if kind < 0.25:
        reach = rng.normal(0, side, 2)
        ends = (np.rint(centre + sign * reach).astype(int).tolist() for sign in (1, -1))
        return cv2.line(mask, next(ends), next(ends), [255], int(rng.integers(1, 4)), cv2.LINE_AA)
    size = [log_uniform(rng, 5, side) for _ in range(2)]
    shape = (centre.tolist(), size, sometimes(rng, 0.6, 0, 180))
    if kind < 0.6:
        return cv2.ellipse(mask, shape, [255], cv2.FILLED, cv2.LINE_AA)
    return cv2.fillConvexPoly(mask, np.rint(cv2.boxPoints(shape)).astype(np.int32), [255], cv2.LINE_AA)


def camera_path(rng: np.random.Generator, frames: int, side: int, margin: int) -> list[NDArray[Any]]:
    """For each frame, the 3x3 matrix from its pixels to those of a patch that is `margin` larger on every side."""
    moving = rng.random() > PARKED_SHARE
    velocity = moving * rng.normal(0, log_uniform(rng, 0.3, margin / frames), 2)
    turn, zoom = moving * rng.normal(0, (0.3, 0.006))
    path = []
    for time in np.arange(frames) - (frames - 1) / 2:
        matrix: Image = cv2.getRotationMatrix2D((side / 2, side / 2), turn * time, 1 + zoom * time)
        matrix[:, 2] += margin + velocity * time
        path.append(np.vstack([matrix, (0, 0, 1)]))
    return path


def seen_through(image: Image, matrix: NDArray[Any], side: int) -> Image:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix[:2], (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)


def shoot(rng: np.random.Generator, photograph: Image, other: Image, *, frames: int, side: int, paint: bool) -> Shot:
    """Things are cut from the `other` photograph, or are shadows and glints on the first."""
    margin = 8
    scene = patch_of(rng, photograph, side + 2 * margin)
    scene = painted(rng, scene) if paint else scene
    lens = sometimes(rng, 0.6, 0.4, 1.1)
    path = camera_path(rng, frames, side, margin)
    scene = blurred(scene, lens)
    views = np.array([seen_through(scene, matrix, side) for matrix in path])
    changed = np.zeros((frames - 1, side, side), np.float32)

    for _ in range(rng.choice(len(THING_ODDS), p=THING_ODDS)):
        mask = blurred(outline(rng, len(scene)), max(lens, 0.5))
        shaded = cv2.convertScaleAbs(scene, alpha=np.exp(rng.choice([-1, -1, 1]) * rng.uniform(0.15, 0.7)))
        thing = np.dstack([shaded if rng.random() < 0.5 else blurred(patch_of(rng, other, len(scene)), lens), mask])
        velocity = rng.normal(0, log_uniform(rng, 0.7, 12), 2) * (rng.random() < 0.5)
        # One that does not move appears or leaves.
        present = (np.arange(frames) < rng.integers(1, frames)) == (rng.random() < 0.5)
        cover = np.zeros((frames, side, side), np.uint8)
        for index in np.flatnonzero(present | velocity.any()):
            moved = path[index].copy()
            moved[:2, 2] += velocity * (index - 1)
            drawn = seen_through(thing, moved, side)
            cover[index], weight = drawn[..., 3], drawn[..., 3] / np.float32(255)
            views[index] = cv2.blendLinear(cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR), views[index], weight, 1 - weight)
        for index in np.flatnonzero((present[1:] != present[:-1]) | velocity.any()):
            before = seen_through(cover[index], np.linalg.inv(path[index]) @ path[index + 1], side)
            changed[index] = np.maximum(changed[index], np.maximum(before, cover[index + 1]) / 255)

    if rng.random() < CUT_SHARE:
        views[0], changed[0] = patch_of(rng, other, side), 1
    motion = np.array([(np.linalg.inv(before) @ after)[:2] for before, after in pairwise(path)])
    return Shot(cv2.LUT(views.reshape(-1, side, 3), LINEAR).reshape(views.shape), motion, changed)
