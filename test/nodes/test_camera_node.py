import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

from retinex_ros.simulation.tunnel import Tunnel

from support import decode, noise


def play_once(rig, source, count):
    received = rig.listen("camera/image_raw")
    node = rig.start("camera_node", source=source, loop=False)
    rig.wait_until(lambda: len(received) == count)
    assert node.wait() == 0
    return node, [round(decode(image).mean()) for image in received]


def test_a_folder_plays_in_natural_order(rig, tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), np.full((16, 16, 3), number, np.uint8))
    (tmp_path / "._frame1.png").write_text("left by macOS")
    assert play_once(rig, tmp_path, 3)[1] == [1, 2, 10]


def test_a_video_plays_whole_at_its_own_rate(rig, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "drive.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 12, (32, 32))
    for level in (50, 100, 150):
        video.write(np.full((32, 32, 3), level, np.uint8))
    video.release()
    node, levels = play_once(rig, tmp_path / "drive.avi", 3)
    assert levels == pytest.approx([50, 100, 150], abs=3)
    assert "at 12 Hz" in node.log


def test_a_deep_image_repeats_with_new_stamps(rig, tmp_path):
    frame = noise(20, 30, top=60_000)
    cv2.imwrite(str(tmp_path / "deep.png"), frame)
    received = rig.listen("camera/image_raw")
    rig.start("camera_node", source=tmp_path / "deep.png", frame_id="rear")
    rig.wait_until(lambda: len(received) >= 2)
    assert (received[1].encoding, received[1].header.frame_id) == ("mono16", "rear")
    assert received[0].header.stamp != received[1].header.stamp
    np.testing.assert_array_equal(decode(received[1]), frame)


def test_the_default_is_the_seeded_tunnel(rig):
    received = rig.listen("camera/image_raw")
    rig.start("camera_node", width=160, height=120, seed=3, loop=False)
    rig.wait_until(lambda: received)
    np.testing.assert_array_equal(decode(received[0]), Tunnel(width=160, height=120, seed=3).view(0).dark)


@pytest.mark.parametrize(("name", "words"), [("absent.mp4", "there is no"), ("notes.txt", "not a readable video")])
def test_a_bad_source_ends_with_its_cause(rig, tmp_path, name, words):
    (tmp_path / "notes.txt").write_text("shift report")
    node = rig.start("camera_node", source=tmp_path / name)
    assert node.wait() == 1
    assert words in node.log


def test_the_demo_reports_and_writes_its_picture(tmp_path):
    command = [sys.executable, "-m", "retinex_ros.nodes.demo", "--seconds", "1"]
    report = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True, timeout=90).stdout
    assert re.search(r"enhanced +[1-9][\d.]* Hz.*\nlatency +p50 [\d.]+ ms", report)
    before, after = np.hsplit(cv2.imread(str(tmp_path / "demo.png")), 2)
    assert after.mean() > 2 * before.mean()
