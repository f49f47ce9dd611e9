import numpy as np
import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage

from retinex_ros import Enhancer

from recordings import FRAMES, STAMPS, write_bag
from support import decode


@pytest.mark.parametrize("kind", ["sqlite3", "mcap", "ros1"])
def test_a_bags_camera_plays_whole_with_its_stamps_calibration_and_clock(rig, tmp_path, kind):
    images, infos = rig.listen("camera/image_raw"), rig.listen("camera/camera_info", CameraInfo)
    clock = rig.listen("clock", Clock)
    node = rig.start("camera_node", "-r", "/clock:=clock", source=write_bag(tmp_path, kind), loop=False, clock=True)
    rig.wait_until(lambda: len(images) == len(infos) == len(FRAMES) and len(clock) == 2 * len(FRAMES))
    assert node.wait() == 0
    np.testing.assert_array_equal([decode(image) for image in images], FRAMES)
    assert [image.header.stamp.sec * 10**9 + image.header.stamp.nanosec for image in images] == STAMPS
    assert [info.header for info in infos] == [image.header for image in images]
    assert (infos[0].k[0], clock[-1].clock) == (50, images[-1].header.stamp)


def test_a_chosen_compressed_topic_plays_as_it_is(rig, tmp_path):
    images = rig.listen("camera/image_raw/compressed", CompressedImage)
    rig.start("camera_node", source=write_bag(tmp_path), topic="/rear/image/compressed", loop=False, rate=50)
    rig.wait_until(lambda: len(images) == len(FRAMES))
    np.testing.assert_array_equal([decode(image) for image in images], FRAMES)


def test_each_loop_of_a_bag_gives_the_same_pictures(rig, tmp_path):
    rig.start("enhance_node", use_sim_time=True)
    rig.start("camera_node", source=write_bag(tmp_path), clock=True)
    received, stream = rig.listen("enhanced/image"), Enhancer()
    seconds = [stamp // 10**9 + 1e-9 * (stamp % 10**9) for stamp in STAMPS]
    expected = [stream.enhance(frame, stamp) for frame, stamp in zip(FRAMES, seconds, strict=True)]
    order = [stamp % 10**9 for stamp in STAMPS] * 3
    rig.wait_until(lambda: [image.header.stamp.nanosec for image in received[-len(order) :]] == order)
    np.testing.assert_allclose([decode(image) for image in received[-2 * len(FRAMES) :]], expected * 2, atol=1)


def test_a_cut_bag_plays_what_came_before_and_ends_with_status_1(rig, tmp_path):
    whole = next(write_bag(tmp_path, "mcap").glob("*.mcap")).read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: whole.index(FRAMES[3].tobytes())])
    received = rig.listen("camera/image_raw")
    node = rig.start("camera_node", source=tmp_path / "cut.mcap", loop=False)
    rig.wait_until(lambda: len(received) == 3)
    assert (node.wait(), "cut.mcap is damaged" in node.log) == (1, True)


@pytest.mark.parametrize(
    ("name", "topic", "words"),
    [
        ("drive", "/side/image", "its image topics are: /depth/image, /front/image, /rear/image/compressed"),
        ("absent.mcap", "/front/image", "there is no bag"),
        ("cut.db3", "/front/image", "not a readable bag"),
    ],
)
def test_a_bad_bag_ends_with_its_cause(rig, tmp_path, name, topic, words):
    (tmp_path / "cut.db3").write_bytes(next(write_bag(tmp_path).glob("*.db3")).read_bytes()[:5000])
    node = rig.start("camera_node", source=tmp_path / name, topic=topic)
    assert node.wait() == 1
    assert words in node.log
    assert "Traceback" not in node.log
