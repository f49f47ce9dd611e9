import re
import struct
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest

from retinex_ros.media.tunnel import Tunnel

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


def encode(path, codec, luma, *, full_range=False):
    planes = np.vstack([luma, np.full((len(luma) // 2, luma.shape[1]), 128, np.uint8)])
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=30, width=luma.shape[1], height=len(luma), pix_fmt="yuv420p")
        stream.codec_context.color_range = colour_range = 2 if full_range else 1
        for _ in range(3):
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.color_range = colour_range
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def first_frame(rig, source):
    received = rig.listen("camera/image_raw")
    rig.start("camera_node", source=source)
    rig.wait_until(lambda: received)
    return decode(received[0])


def test_a_phones_video_plays_upright(rig, tmp_path):
    luma = np.full((32, 64), 16, np.uint8)
    luma[:, :16] = 235
    path = encode(tmp_path / "phone.MOV", "libx264", luma)
    # The track's display matrix, in fixed point: from the identity to a quarter turn clockwise.
    identity = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    clockwise = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    before, _, after = path.read_bytes().rpartition(identity)
    path.write_bytes(before + clockwise + after)
    frame = first_frame(rig, path)
    assert frame.shape == (64, 32, 3)
    assert frame[:12].min() > 240
    assert frame[20:].max() < 15


def test_full_range_video_keeps_its_shadows(rig, tmp_path):
    path = encode(tmp_path / "dark.webm", "libvpx-vp9", np.full((32, 32), 25, np.uint8), full_range=True)
    assert first_frame(rig, path).mean() == pytest.approx(25, abs=1)


def test_a_damaged_image_is_named_and_skipped_unless_it_is_all_there_is(rig, tmp_path):
    (tmp_path / "frame1.png").write_text("cut short")
    looping = rig.start("camera_node", source=tmp_path)
    assert looping.wait() == 1
    assert "no frame of" in looping.log
    cv2.imwrite(str(tmp_path / "frame2.png"), np.full((16, 16, 3), 2, np.uint8))
    node, levels = play_once(rig, tmp_path, 1)
    assert levels == [2]
    assert "frame1.png is not a readable image" in node.log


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
    before, amplified, after = np.hsplit(cv2.imread(str(tmp_path / "demo.png")), 3)
    assert after.mean() > 2 * before.mean()
    assert cv2.Laplacian(after, cv2.CV_32F)[60:].std() < 0.3 * cv2.Laplacian(amplified, cv2.CV_32F)[60:].std()
