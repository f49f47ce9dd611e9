import csv
import json

import cv2
import numpy as np
import pytest

from retinex_ros import Refiner, RefineSettings
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.store import ORIGINAL, REFINED, REFINEMENT, Store

from recordings import write_camera_bag, write_video
from sequences import noisy, pan
from support import assert_refused, retinex, retinex_here

FRAMES = noisy(pan(40))


def refine(*arguments):
    return retinex_here("refine", *arguments, "--steps", 2, "--threads", 1)


@pytest.fixture
def folder(tmp_path):
    for index, name in enumerate(["a.png", "level 2/a.png", "<b>&é.PNG"]):
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(cv2.imencode(".png", FRAMES[index])[1].tobytes())
    return tmp_path / "in"


def test_an_image_gives_the_refiners_picture_and_a_sheet(folder, tmp_path):
    assert retinex("refine", folder / "a.png", tmp_path / "out.png", "--steps", 2, "--threads", 1).returncode == 0
    expected = Refiner(RefineSettings(steps=2, threads=1)).refine(FRAMES[0])
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "out.png")), expected)
    assert (tmp_path / "out.html").read_text().count("data:image/jpeg") == 3
    assert_refused(refine(folder / "a.png", tmp_path / "out.png"), "--force")
    assert_refused(refine(folder / "a.png", folder / "a.png", "--force"), "is the input")
    assert_refused(refine(folder, tmp_path / "all.png"), "must be a folder")
    assert_refused(refine(tmp_path / "absent", tmp_path / "store"), "absent")
    assert not (tmp_path / "store").exists()


def test_the_papers_method_saves_its_components(folder, tmp_path):
    assert refine("--paper", "--components", "--size", 64, folder / "a.png", tmp_path / "out.png").returncode == 0
    shapes = [cv2.imread(str(tmp_path / f"out.{name}.png"), -1).shape for name in ("illumination", "reflectance")]
    assert shapes == [(120, 160), (120, 160, 3)]
    rows = list(csv.DictReader((tmp_path / "out.loss.csv").read_text().splitlines()))
    assert [row["step"] for row in rows] == ["1", "2"]
    assert float(rows[0]["total"]) > float(rows[0]["consistency"]) > 0


def test_a_folder_is_finished_past_a_bad_file_and_resumed(folder):
    store = Store(folder / "refined")
    (folder / "broken.jpg").write_bytes(b"\xff\xd8 no")
    (folder / "notes.txt").touch()
    result = refine(folder, store.path)
    assert result.returncode == 1
    assert "broken.jpg" in result.stderr
    assert "notes.txt" in result.stderr
    assert sorted(store.origin(name).source for name in store.names()) == ["<b>&é.PNG", "a.png", "level 2/a.png"]
    sheet = (store.path / "index.html").read_text()
    assert "&lt;b&gt;&amp;é.PNG" in sheet
    assert len(list((store.path / "previews").iterdir())) == sheet.count("<img") == 9

    (folder / "broken.jpg").unlink()
    (store.path / store.names()[0] / REFINEMENT).unlink()
    assert "3 keyframes, of which 2 were finished" in refine(folder, store.path).stdout
    assert_refused(refine(folder / "a.png", store.path, "--gamma", 0.3), "other gamma")
    assert "of which 0" in refine(folder, store.path, "--gamma", 0.3, "--force").stdout


@pytest.mark.parametrize("kind", ["video", "bag"])
def test_keyframes_are_chosen_from_a_recording_and_merged_once(tmp_path, kind):
    source = (
        write_video(tmp_path / "drive.mkv", FRAMES) if kind == "video" else write_camera_bag(tmp_path / "bag", FRAMES)
    )
    store = Store(tmp_path / "out")
    for _ in range(2):
        assert refine(source, store.path, "--min-interval", 0.8).returncode == 0
        assert len(store.names()) == 2
    for name in store.names():
        keyframe = store.read(name)
        np.testing.assert_array_equal(keyframe.unmerged, FRAMES[round(keyframe.origin.stamp % 10**10 * 30e-9)])
        assert store.image(name, REFINED).mean() > 1.5 * keyframe.unmerged.mean()


@pytest.mark.parametrize("in_place", [False, True])
def test_a_store_is_refined_past_a_damaged_keyframe(tmp_path, in_place):
    robot = Store(tmp_path / "robot")
    names = [robot.add(Keyframe(FRAMES[index], Origin(index, "<script>", "/eye"))) for index in range(2)]
    (robot.path / names[0] / ORIGINAL).write_bytes(b"")
    target = robot.path if in_place else tmp_path / "out"
    result = refine(robot.path, target)
    assert (result.returncode, names[0] in result.stderr) == (1, True)
    assert json.loads((target / names[1] / REFINEMENT).read_text())["frame_id"] == "<script>"
    assert "<script>" not in (target / "index.html").read_text()
