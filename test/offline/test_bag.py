import sqlite3
from collections import defaultdict
from contextlib import closing

import cv2
import mcap.reader
import mcap.writer
import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message, serialize_message
from rosbags import rosbag2
from rosbags.convert.converter import LATCH
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sensor_msgs.msg import CameraInfo, Image

from retinex_ros import Enhancer, RetinexError
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.topics import COMPRESSED_IMAGE
from retinex_ros.offline.bag import output_names
from retinex_ros.offline.prefetch import DEPTH, prefetch

from recordings import FRAMES, STAMPS, messages, video_messages, write_bag, write_camera_bag
from support import SHARED, assert_refused, decode, needs_shared, retinex_here

HUMBLE = get_typestore(Stores.ROS2_HUMBLE)
NEW_TOPICS = {"/front/enhanced/image", "/front/enhanced/camera_info", "/rear/enhanced/image/compressed"}


def contents(path, *, parse=False):
    found = defaultdict(list)
    with AnyReader([path], default_typestore=HUMBLE) as reader:
        for connection, recorded, data in reader.messages():
            found[connection.topic].append(
                (recorded, reader.deserialize(data, connection.msgtype) if parse else bytes(data))
            )
    return dict(found)


def enhance(*arguments):
    result = retinex_here("enhance", *arguments)
    assert result.returncode == 0, result.stderr


def assert_enhanced(path):
    found = contents(path, parse=True)
    for topic in NEW_TOPICS:
        assert [recorded for recorded, _ in found[topic]] == STAMPS
        assert [each.header for _, each in found[topic]] == [each.header for _, each in found["/front/image"]]
    for topic in NEW_TOPICS - {"/front/enhanced/camera_info"}:
        stream = Enhancer()
        for (stamp, message), frame in zip(found[topic], FRAMES, strict=True):
            np.testing.assert_array_equal(decode(message), stream.enhance(frame, stamp=1e-9 * stamp))


@pytest.mark.parametrize(
    ("kind", "name"), [("sqlite3", "out"), ("mcap", "out.mcap"), ("mcap", "out.db3"), ("ros1", "out.bag")]
)
def test_every_message_is_kept_and_each_camera_gains_its_topics(tmp_path, kind, name):
    source = write_bag(tmp_path, kind)
    enhance(source, tmp_path / name)
    before, after = contents(source), contents(tmp_path / name)
    assert after.keys() == before.keys() | NEW_TOPICS
    assert {topic: after[topic] for topic in before} == before
    assert_enhanced(tmp_path / name)
    assert sorted(tmp_path.iterdir()) == [source, tmp_path / name]


@pytest.mark.parametrize(("kind", "name"), [("ros1", "out"), ("sqlite3", "out.bag")])
def test_the_outputs_name_chooses_ros_1_or_ros_2(tmp_path, kind, name):
    enhance(write_bag(tmp_path, kind), tmp_path / name)
    assert_enhanced(tmp_path / name)


def write_robot_bag(path, *, version=9, compression="NONE", part=slice(None)):
    """With a latched calibration that is sent once, and a type of the robot's own."""
    types, writer = get_typestore(Stores.ROS2_JAZZY), rosbag2.Writer(path, version=version)
    types.register(get_types_from_msg("float32 methane", "mine_msgs/msg/Gas"))
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    writer.set_custom_data("shift", "3")
    with writer:
        gas = writer.add_connection("/gas", "mine_msgs/msg/Gas", typestore=types)
        info = writer.add_connection(
            "/front/camera_info", "sensor_msgs/msg/CameraInfo", typestore=types, offered_qos_profiles=LATCH
        )
        camera = writer.add_connection("/front/image", "sensor_msgs/msg/Image", typestore=types)
        if not part.start:
            writer.write(info, STAMPS[0] - 1, serialize_message(CameraInfo(width=64, height=48)))
        for _, _, stamp, data in [each for each in messages() if each[0] == "/front/image"][part]:
            writer.write(camera, stamp, data)
            writer.write(gas, stamp, b"\0\1\0\0\1\2\3\4")
    return path


def as_humble_records_it(path):
    with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; DROP TABLE metadata; UPDATE schema SET schema_version = 3"
        )
    metadata = yaml.safe_load((path / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["version"] = 5
    for entry in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]:
        del entry["topic_metadata"]["type_description_hash"]
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return path


def split(path):
    write_robot_bag(path, part=slice(2))
    second = write_robot_bag(path.with_name("second"), part=slice(2, 4))
    (second / "second.db3").rename(path / "second.db3")
    metadata = yaml.safe_load((path / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append("second.db3")
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return path


@pytest.mark.parametrize(
    "record",
    [
        write_robot_bag,
        lambda path: write_robot_bag(path, compression="FILE"),
        lambda path: write_robot_bag(path, compression="MESSAGE"),
        lambda path: as_humble_records_it(write_robot_bag(path, version=8)),
        split,
    ],
    ids=["jazzy", "zstd files", "zstd messages", "humble", "split"],
)
def test_a_robots_bag_comes_out_whole_in_the_form_that_humble_and_jazzy_play(tmp_path, record):
    before = contents(source := record(tmp_path / "in"))
    source, target = source.rename(tmp_path / "run #3?"), tmp_path / "100% #3" / "out ?"
    enhance(source, target)
    after = contents(target := target.rename(tmp_path / "out"))
    assert {topic: after[topic] for topic in before} == before
    images, infos = (
        [deserialize_message(data, kind).header for _, data in after[f"/front/enhanced/{name}"]]
        for name, kind in (("image", Image), ("camera_info", CameraInfo))
    )
    assert (len(images), images) == (4, infos)

    metadata = yaml.safe_load((target / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    assert metadata["custom_data"] == {"shift": "3"}
    profiles = {
        each["topic_metadata"]["name"]: each["topic_metadata"]["offered_qos_profiles"]
        for each in metadata["topics_with_message_count"]
    }
    assert all(isinstance(profile, str) for profile in profiles.values())
    assert yaml.safe_load(profiles["/front/camera_info"])[0]["durability"] == 1


def test_a_bad_message_is_named_and_kept_and_the_rest_are_enhanced(tmp_path):
    source = write_camera_bag(tmp_path / "in", [b"\0\1\0\0 broken", FRAMES[0], FRAMES[1][:4], FRAMES[2]])
    result = retinex_here("enhance", source, tmp_path / "out")
    assert (result.returncode, result.stderr.count("/camera/image_raw, recorded at 1700000000.0")) == (1, 2)
    after = contents(tmp_path / "out")
    assert after["/camera/image_raw"] == contents(source)["/camera/image_raw"]
    assert len(after["/camera/enhanced/image"]) == 2


def test_a_cut_bag_gives_what_came_before_with_status_1(tmp_path):
    whole = write_bag(tmp_path, "ros1").read_bytes()
    (source := tmp_path / "drive.bag.active").write_bytes(whole[: whole.index(FRAMES[3].tobytes()) + 100])
    result = retinex_here("enhance", source, tmp_path / "out")
    assert (result.returncode, "drive.bag.active is damaged: it was cut short" in result.stderr) == (1, True)
    assert len(contents(tmp_path / "out")["/front/enhanced/image"]) == 3


def test_an_edited_qos_is_taken_and_a_senseless_one_is_passed_over(tmp_path):
    source = write_robot_bag(tmp_path / "in")
    metadata = yaml.safe_load((source / "metadata.yaml").read_text())
    gas, info, camera = (
        e["topic_metadata"] for e in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]
    )
    gas["offered_qos_profiles"], camera["offered_qos_profiles"] = info["offered_qos_profiles"], "- nonsense"
    (source / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    enhance(source, tmp_path / "out")
    after = contents(tmp_path / "out")
    assert [len(after[topic]) for topic in ("/gas", "/front/image", "/front/enhanced/image")] == [4, 4, 4]
    with rosbag2.Reader(tmp_path / "out") as reader:
        assert reader.topics["/gas"].connections[0].ext.offered_qos_profiles == LATCH


def test_a_ros_1_mcap_is_converted_and_what_cannot_be_decoded_is_copied(tmp_path):
    image = next(
        bytes(HUMBLE.cdr_to_ros1(data, kind)) for topic, kind, _, data in messages() if topic == "/front/image"
    )
    channels = {
        "/front/image": ("sensor_msgs/Image", "ros1msg", b"", "ros1", image + b"spare"),
        "/gas": ("mine_msgs/Gas", "ros1msg", b"uint8 methane", "ros1", b"\7"),
        "/odd": ("mine_msgs/Odd", "ros1msg", b"?!", "ros1", b"\7"),
        "/pose": ("foxglove.Pose", "protobuf", b"\xff\0", "protobuf", b"\1\2"),
    }
    with (tmp_path / "in.mcap").open("wb") as file:
        writer = mcap.writer.Writer(file)
        writer.start("ros1")
        for topic, (*schema, serialization, data) in channels.items():
            writer.add_message(
                writer.register_channel(topic, serialization, writer.register_schema(*schema)), 1, data, 1
            )
        writer.finish()
    enhance(tmp_path / "in.mcap", tmp_path / "out")
    enhance(tmp_path / "in.mcap", tmp_path / "out.MCAP")
    with (tmp_path / "out.MCAP").open("rb") as file:
        found = {
            c.topic: (s.data, c.message_encoding, m.data) for s, c, m in mcap.reader.make_reader(file).iter_messages()
        }
    assert (found["/odd"], found["/pose"]) == (channels["/odd"][2:], channels["/pose"][2:])
    assert found["/gas"][1:] == ("cdr", b"\0\1\0\0\7")
    np.testing.assert_array_equal(decode(deserialize_message(found["/front/image"][2], Image)), FRAMES[0])
    assert deserialize_message(found["/front/enhanced/image"][2], Image).width == 64


def test_spare_bytes_and_second_transports_are_no_fault(tmp_path):
    frames = [data + bytes(40) for topic, _, _, data in messages() if topic == "/front/image"]
    kinds = {
        "zstd": COMPRESSED_IMAGE,
        "compressedDepth": COMPRESSED_IMAGE,
        "theora": "theora_image_transport/msg/Packet",
    }
    others = [(f"/camera/image_raw/{name}", kind, STAMPS[0], b"\0\1\0\0") for name, kind in kinds.items()]
    result = retinex_here("enhance", write_camera_bag(tmp_path / "in", frames, beside=others), tmp_path / "out")
    assert (result.returncode, "theora" in result.stderr) == (0, False)
    counts = {channel.topic: count for channel, count in Bag(tmp_path / "out").counts.items()}
    assert counts == {"/camera/image_raw": 4, "/camera/enhanced/image": 4} | {other[0]: 1 for other in others}


def test_a_type_that_cannot_be_decoded_is_named(tmp_path):
    source = write_camera_bag(tmp_path / "in", [], beside=[("/video", "foxglove_msgs/msg/CompressedVideo", 1, b"")])
    assert_refused(retinex_here("enhance", source, tmp_path / "out"), "/video is a foxglove_msgs/msg/CompressedVideo")


@pytest.mark.parametrize("lost", [0, 1])
def test_a_video_cameras_pictures_keep_their_own_headers(tmp_path, lost):
    sent, frames = video_messages("h264", 20, reordered=True)
    serialized = [serialize_message(message) for message in sent[:1] + sent[1 + lost :]]
    source = write_camera_bag(tmp_path / "in", serialized, "/front/image_compressed", COMPRESSED_IMAGE)
    assert retinex_here("enhance", source, tmp_path / "out", "--raw", "--strength", 0).returncode == lost
    pictures = {
        int(m.header.frame_id): decode(m) for _, m in contents(tmp_path / "out", parse=True)["/front/enhanced/image"]
    }
    assert pictures.keys() >= set(range(10 * lost, 20))
    assert all(cv2.PSNR(picture, frames[index]) > 30 for index, picture in pictures.items())


def test_topic_and_raw_choose_what_is_written(tmp_path):
    source = write_bag(tmp_path)
    enhance(source, tmp_path / "out", "--topic", "rear/image/compressed", "--raw")
    assert contents(tmp_path / "out").keys() - contents(source).keys() == {"/rear/enhanced/image"}
    assert_refused(retinex_here("enhance", source, tmp_path / "other", "--topic", "/side"), "/side", "/front/image")


def test_only_a_bag_is_replaced_and_only_by_force(tmp_path):
    source, target = write_bag(tmp_path), tmp_path / "out"
    for inside in (source, source / "drive.db3", tmp_path):
        assert_refused(retinex_here("enhance", source, inside, "--force"), "never overwritten")
    enhance(source, target)
    assert_refused(retinex_here("enhance", source, target), "--force")
    enhance(source, target, "--force")
    (target / "notes.txt").touch()
    assert_refused(retinex_here("enhance", source, target, "--force"), "notes.txt")
    assert_enhanced(target)


def test_cameras_never_share_an_output():
    cameras = ["/stereo/left", "/stereo/right/compressed", "/front/image", "/rear/image"]
    names = output_names(cameras, [*cameras, "/rear/enhanced/image"])
    assert [name.removesuffix("/enhanced/image") for name in names.values()] == [
        "/stereo/left",
        "/stereo/right",
        "/front",
        "/rear/image",
    ]


@needs_shared
def test_a_real_ros_1_bag_needs_no_options(tmp_path):
    enhance(SHARED / "bags/tiny.bag", tmp_path / "out.bag")
    counts = {topic: len(found) for topic, found in contents(tmp_path / "out.bag").items()}
    assert counts == {"/dvs/image_raw": 4, "/dvs/enhanced/image": 4, "/dvs1/image_raw": 3, "/dvs1/enhanced/image": 3}


def test_a_stage_runs_only_a_little_ahead_and_hands_on_its_error():
    made = []

    def items():
        for number in range(100):
            made.append(number)
            yield number
        raise RetinexError("broken")

    with prefetch(items()) as numbers:
        assert next(numbers) == 0
    assert len(made) <= DEPTH + 2
    with pytest.raises(RetinexError, match="broken"), prefetch(items()) as numbers:
        list(numbers)
