import shutil

import cv2
import numpy as np
import pytest

from retinex_ros import RetinexError
from retinex_ros.training.clips import FRAMES
from retinex_ros.training.light_objective import disagreement
from retinex_ros.training.pairs import Pair, load_pairs, split_by_scene
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.restoration_objective import warped
from retinex_ros.training.samples import Batches

from support import noise


@pytest.mark.parametrize("seed", range(4))
def test_no_scene_is_on_both_sides_of_the_split(pair_folders, seed):
    sides = split_by_scene(load_pairs(*pair_folders, min_side=32), validation_share=0.3, seed=seed)
    training, validation = ({pair.name[0] for pair in side} for side in sides)
    assert [len(side) for side in sides] == [4, 2]
    assert not training & validation


@pytest.mark.parametrize(
    ("name", "image", "words"),
    [
        ("extra.png", noise(96, 96, 3), "extra.png has no partner"),
        ("0-6.png", noise(96, 90, 3), "differ in size"),
        ("0-6.jpg", noise(96, 96, 3), "ambiguous"),
    ],
)
def test_a_bad_pair_is_named(pair_folders, tmp_path, name, image, words):
    dark = shutil.copytree(pair_folders[0], tmp_path / "dark")
    cv2.imwrite(str(dark / name), image)
    with pytest.raises(RetinexError, match=words):
        load_pairs(dark, pair_folders[1], min_side=32)


def test_swapped_folders_and_small_images_are_refused(pair_folders):
    with pytest.raises(RetinexError, match="dark folder first"):
        load_pairs(*reversed(pair_folders), min_side=32)
    with pytest.raises(RetinexError, match="--crop"):
        load_pairs(*pair_folders, min_side=128)


@pytest.fixture(scope="module")
def batches():
    lit = cv2.resize(noise(60, 90, 3, top=200) + 50, (600, 400), interpolation=cv2.INTER_CUBIC)
    return Batches([Pair("smooth", lit // 10, lit)], [], Recipe(batch=160, crop=32))


def test_a_clips_motion_aligns_its_frames(batches):
    clips = batches[0].clips
    before, after = (luma / (luma.mean((2, 3), keepdim=True) + 1) for luma in clips.luma[:, FRAMES:-1].unbind(1))
    unaligned, aligned = (
        (image - after)[..., 8:-8, 8:-8].std((1, 2, 3)).median()
        for image in (before, warped(before, clips.motion[:, 0], "border"))
    )
    assert aligned < 0.6 * unaligned


def test_thumbnails_are_dark_uneven_and_lit(batches):
    thumbnails = batches[0].thumbnails
    light = (thumbnails.dark / thumbnails.lit).mean(1).flatten(1).numpy()
    least, most = light.min(1), light.max(1)
    assert np.mean(most < 0.4) > 0.35
    assert np.mean((least < 0.3) & (most > 0.6)) > 0.15
    assert np.mean(least > 0.99) > 0.04


def test_a_second_view_shows_the_same_place(batches):
    thumbnails = batches[0].thumbnails
    assert disagreement(thumbnails.dark, thumbnails.second, thumbnails.second_mask) == 0
    assert 0.7 < thumbnails.second_mask.mean() < 1
