import json
import shutil
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
import torch

from retinex_ros import Enhancer, Settings
from retinex_ros.training.checkpoints import load_checkpoint

from support import CHECKOUT, SCRIPTS, TIMEOUT_S, assert_refused, noise, retinex, retinex_here

SMALL = ("--batch", "4", "--crop", "32", "--checkpoint-every", "10", "--device", "cpu")
FAST = ("--learning-rate", "0.01", "--restoration-boost", "1")
SHORT_RUN = (*SMALL, *FAST, "--steps", "80", "--widths", "16,8", "--enhancement-width", "8")


def log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def finished(pair_folders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    result = retinex("train", *pair_folders, folder, *SHORT_RUN)
    assert result.returncode == 0, result.stderr
    assert "80/80" in result.stderr
    return folder


def test_training_learns_and_the_export_runs(finished, tmp_path):
    assert max(entry["dark_psnr"] for entry in log(finished)) > log(finished)[0]["dark_psnr"] + 2
    assert retinex("export", finished / "best.pt", tmp_path / "mine.onnx").returncode == 0
    assert (
        Enhancer(Settings(model=str(tmp_path / "mine.onnx")))
        .enhance(cv2.resize(noise(5, 7, 3, top=30), (70, 50)))
        .mean()
        > 50
    )
    assert_refused(retinex("export", finished / "best.pt", tmp_path / "mine.onnx"), "--force")


def test_a_killed_run_resumes_to_the_same_weights(finished, pair_folders, tmp_path):
    process = subprocess.Popen([SCRIPTS / "retinex", "train", *pair_folders, tmp_path, *SHORT_RUN])
    deadline = time.monotonic() + 2 * TIMEOUT_S
    while not (tmp_path / "last.pt").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert_refused(retinex("train", *pair_folders, tmp_path, *SHORT_RUN, "--resume", "--seed", 1), "other seed")
    assert retinex("train", *pair_folders, tmp_path, *SHORT_RUN, "--resume").returncode == 0
    resumed, whole = (load_checkpoint(folder / "last.pt")[0].state_dict() for folder in (tmp_path, finished))
    torch.testing.assert_close(resumed, whole)
    assert [entry["step"] for entry in log(tmp_path)] == list(range(10, 81, 10))


def test_a_finished_run_is_not_overwritten(finished, pair_folders):
    before = (finished / "last.pt").read_bytes()
    assert_refused(retinex("train", *pair_folders, finished, *SHORT_RUN), "--resume")
    assert_refused(retinex("train", *pair_folders, finished, *SHORT_RUN, "--resume"), "finished")
    assert (finished / "last.pt").read_bytes() == before


def test_fine_tuning_starts_from_the_shipped_weights(pair_folders, tmp_path):
    options = (
        "--steps",
        2,
        "--start-from",
        "shipped",
        "--learning-rate",
        1e-5,
        "--workers",
        1,
        "--validation-share",
        0,
    )
    assert retinex("train", *pair_folders, tmp_path, *SMALL, *options).returncode == 0
    assert log(tmp_path)[0]["dark_psnr"] > 17


def test_a_new_restoration_can_take_the_shipped_light(pair_folders, tmp_path):
    options = ("train", *pair_folders, tmp_path, *SMALL, "--steps", 1, "--learning-rate", 0, "--light-from", "shipped")
    assert_refused(retinex_here(*options, "--enhancement-width", 8), "differ in enhancement")
    assert_refused(retinex_here(*options, "--preset", "u-net"), "only the realtime preset")
    assert retinex_here(*options, "--widths", "8,8").returncode == 0
    ours, given = (load_checkpoint(path)[0] for path in (tmp_path / "last.pt", CHECKOUT / "models/retinex.pt"))
    torch.testing.assert_close(ours.enhancement.state_dict(), given.enhancement.state_dict())
    assert ours.architecture.widths == (8, 8)


def test_a_damaged_checkpoint_is_named(finished, tmp_path):
    whole = (finished / "best.pt").read_bytes()
    middle = len(whole) // 2
    for contents in (whole[:middle], whole[:middle] + bytes(1000) + whole[middle + 1000 :]):
        (tmp_path / "bad.pt").write_bytes(contents)
        assert_refused(retinex("export", tmp_path / "bad.pt", tmp_path / "model.onnx"), "bad.pt is damaged")


def test_a_checkpoint_from_0_4_0_opens_and_exports_with_its_picture(pair_folders, tmp_path):
    run = shutil.copytree(CHECKOUT / "test/training/format_3", tmp_path / "run")
    dark, expected = np.hsplit(cv2.imread(str(run / "before_and_after.png")), 2)
    assert retinex_here("export", run / "last.pt", tmp_path / "model.onnx").returncode == 0
    assert cv2.absdiff(Enhancer(Settings(model=str(tmp_path / "model.onnx"))).enhance(dark), expected).max() <= 1
    assert_refused(retinex_here("train", *pair_folders, run, "--resume"), "exported but not trained")


def test_the_two_halves_learn_apart(pair_folders, tmp_path):
    def trained(name, *options):
        assert retinex_here("train", *pair_folders, tmp_path / name, *SMALL, "--steps", 3, *options).returncode == 0
        return load_checkpoint(tmp_path / name / "best.pt")[0]

    light = trained("light", "--modules", "light", "--photographs", pair_folders[1])
    alone = trained("alone", "--modules", "restoration")
    both = trained("both", "--modules", "restoration", "--light-from", tmp_path / "light/best.pt")
    torch.testing.assert_close(both.parameters_of("light"), light.parameters_of("light"))
    torch.testing.assert_close(both.parameters_of("restoration"), alone.parameters_of("restoration"))
    assert not torch.equal(both.restoration.gates.weight, light.restoration.gates.weight)


@pytest.mark.parametrize(("version", "marks"), [(1, {}), (2, {}), (3, {"first_form": True})])
def test_a_network_from_before_0_4_0_is_refused_with_the_way_out(tmp_path, version, marks):
    contents = torch.load(CHECKOUT / "test/training/format_3/last.pt", weights_only=True)
    contents["retinex_ros.format"] = version
    contents["architecture"] |= marks
    torch.save(contents, tmp_path / "old.pt")
    result = retinex_here("export", tmp_path / "old.pt", tmp_path / "model.onnx")
    assert_refused(result, "export it with retinex_ros 0.4.0")
