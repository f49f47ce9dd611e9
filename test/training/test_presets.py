import cv2
import numpy as np
import pytest
import torch

from retinex_ros import Enhancer, Settings
from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.presets import network_of
from retinex_ros.training.pairs import Pair
from retinex_ros.training.recipe import Recipe
from retinex_ros.training.stages import Crops, staged_objective, stages_of

from support import assert_refused, decode, message_of, noise, retinex_here

PUBLISHED = ["retinex-net", "improved", "u-net"]


@pytest.mark.parametrize("preset", PUBLISHED)
def test_each_stage_trains_only_its_own_module(preset):
    lit = noise(20, 30, 3, top=256)
    network, crop = (
        network_of(Architecture.of_preset(preset)),
        Crops([Pair("", lit // 8, lit)], Recipe(batch=2, crop=16))[0],
    )
    torch.testing.assert_close(crop.dark, (255 * crop.lit / 8 + 1e-3).floor() / 255)
    for stage in stages_of(network):
        network.zero_grad()
        staged_objective(network, crop, stage, bfloat16=False).backward()
        assert {name.split(".")[0] for name, each in network.named_parameters() if each.grad is not None} == {stage}


@pytest.mark.parametrize("preset", PUBLISHED)
def test_a_preset_trains_exports_and_runs_in_the_node(rig, pair_folders, tmp_path, preset):
    small = ["--widths", "8,8", "--decomposition-width", 8, "--enhancement-width", 8, "--batch", 4, "--crop", 16]
    options = ["--preset", preset, "--steps", 240, "--learning-rate", 0.01, "--device", "cpu", *small]
    assert retinex_here("train", *pair_folders, tmp_path, *options).returncode == 0
    model = tmp_path / "model.onnx"
    assert retinex_here("export", tmp_path / "best.pt", model).returncode == 0
    dark, lit = (cv2.imread(str(folder / "1-6.png"))[:61, :83] for folder in pair_folders)
    picture = Enhancer(Settings(model=str(model))).enhance(dark)
    assert cv2.PSNR(picture, lit) > cv2.PSNR(dark, lit) + 5
    np.testing.assert_array_equal(Enhancer(Settings(model=str(model), strength=0)).enhance(dark), dark)
    rig.start("enhance_node", model=model)
    np.testing.assert_array_equal(
        decode(rig.exchange(rig.camera(), message_of(dark), rig.listen("enhanced/image"))), picture
    )


def test_a_published_network_has_no_surround(pair_folders, tmp_path):
    assert_refused(
        retinex_here("train", *pair_folders, tmp_path, "--preset", "u-net", "--surround-widths", 8), "surround"
    )
