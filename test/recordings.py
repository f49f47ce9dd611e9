"""A small bag with a depth camera, a colour camera with its calibration, and a compressed camera."""

from fractions import Fraction

import av
import cv2
import numpy as np
from rclpy.serialization import serialize_message
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CameraInfo, CompressedImage

from support import compressed_of, message_of, noise

FRAMES = [cv2.resize(noise(3, 4, 3, seed=seed), (64, 48)) for seed in range(4)]
STAMPS = [1_700_000_000 * 10**9 + 10**8 * index for index in range(4)]


def messages():
    for frame, stamp in zip(FRAMES, STAMPS, strict=True):
        by_topic = {
            "/depth/image": message_of(noise(48, 64, top=9000), "16UC1"),
            "/front/camera_info": CameraInfo(width=64, height=48, k=np.full(9, 50.0)),
            "/front/image": message_of(frame),
            "/rear/image/compressed": compressed_of(frame, ".png"),
        }
        for topic, message in by_topic.items():
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
            message.header.frame_id = "front"
            yield topic, f"sensor_msgs/msg/{type(message).__name__}", stamp, serialize_message(message)


def write_bag(folder, kind="sqlite3"):
    path, store = folder / ("drive.bag" if kind == "ros1" else "drive"), get_typestore(Stores.ROS2_HUMBLE)
    if kind == "ros1":
        writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
    connections = {}
    with writer:
        for topic, name, stamp, data in messages():
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            writer.write(
                connections[topic],
                stamp,
                get_typestore(Stores.ROS2_HUMBLE).cdr_to_ros1(data, name) if kind == "ros1" else data,
            )
    return path


def write_camera_bag(path, frames, topic="/camera/image_raw", kind="sensor_msgs/msg/Image", beside=()):
    """At 30 Hz from STAMPS[0]. A frame may be bytes, which are written as they are. `beside` is as from `messages`."""
    with rosbag2.Writer(path, version=8) as writer:
        store = get_typestore(Stores.ROS2_HUMBLE)
        connection = writer.add_connection(topic, kind, typestore=store)
        for index, frame in enumerate(frames):
            stamp, data = STAMPS[0] + index * 10**9 // 30, frame
            if not isinstance(frame, bytes):
                message = message_of(frame)
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
                data = serialize_message(message)
            writer.write(connection, stamp, data)
        for name, other_kind, stamp, data in beside:
            writer.write(writer.add_connection(name, other_kind, msgdef="", rihs01="unknown"), stamp, data)
    return path


def video_messages(codec, count=30, *, group=10, reordered=False):
    """A pan in H.264 or H.265, in the order of sending, and its frames. A message's frame_id is its frame's index."""
    scene = cv2.resize(noise(6, 8 + count // 2, 3, top=256), (64 + 4 * count, 48))
    frames = [scene[:, 4 * index : 4 * index + 64].copy() for index in range(count)]
    encoder = av.CodecContext.create({"h264": "libx264", "h265": "libx265"}[codec], "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 48, "yuv444p", Fraction(1, 30)
    options = f"keyint={group}:scenecut=0:qp=12:b-adapt=0:bframes={2 * reordered}"
    encoder.options = {f"x{codec[1:]}-params": options + ":log-level=none:pools=none" * (codec == "h265")}
    packets, sent = [], []
    for index, frame in enumerate(frames):
        picture = av.VideoFrame.from_ndarray(frame, "bgr24")
        picture.pts = index
        packets += encoder.encode(picture)
    for packet in [*packets, *encoder.encode()]:
        sent.append(message := CompressedImage(format=codec))
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(STAMPS[0] + packet.pts * 10**9 // 30, 10**9)
        message.header.frame_id = str(packet.pts)
        message.data.frombytes(bytes(packet))
    return sent, frames


def write_video(path, frames, rate=30):
    """Lossless."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), rate, frames[0].shape[1::-1])
    for frame in frames:
        video.write(frame)
    video.release()
    return path
