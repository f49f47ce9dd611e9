"""What camera_node sends, and when."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import Array, Frame
from retinex_ros.media.bags.cameras import Record, camera_records, first_camera
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.encodings import encoding_of
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED_IMAGE, beside, compressed_name
from retinex_ros.ros.lazy_publisher import LazyPublisher
from retinex_ros.ros.topics import resolve_topic

DEFAULT_RATE = 30.0


class Step(NamedTuple):
    # Seconds after the step before.
    pause: float
    send: Callable[[], None]


class Warnings:
    """Logs each fault once, though a loop meets it again."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.seen: set[str] = set()

    def __call__(self, fault: str) -> None:
        if fault not in self.seen:
            self.seen.add(fault)
            self._node.get_logger().warning(fault)


def info_publisher(node: Node, output: str) -> LazyPublisher:
    return LazyPublisher(node, CameraInfo, beside(resolve_topic(node, output), "camera_info"))


@dataclass
class FramePlayer:
    """Stamps each frame as it is sent. `frames` starts from the first frame at each call."""

    node: Node
    frames: Callable[[], Iterator[Frame]]
    output: str
    rate: float
    frame_id: str
    camera_matrix: Array | None = None

    def __post_init__(self) -> None:
        self._infos = None if self.camera_matrix is None else info_publisher(self.node, self.output)
        self.publisher = LazyPublisher(self.node, Image, self.output)
        self.pace = f"at {self.rate:g} Hz"

    def play(self) -> Iterator[Step]:
        return (Step(1 / self.rate, partial(self._send, frame)) for frame in self.frames())

    def _send(self, frame: Frame) -> None:
        image = CvBridge().cv2_to_imgmsg(frame, encoding_of(frame))
        image.header = header = Header(stamp=self.node.get_clock().now().to_msg(), frame_id=self.frame_id)
        if self._infos and self._infos.has_subscribers and self.camera_matrix is not None:
            info = CameraInfo(header=header, height=frame.shape[0], width=frame.shape[1], distortion_model="plumb_bob")
            info.d = [0.0] * 5
            info.k = self.camera_matrix.ravel()
            info.r = np.eye(3).ravel()
            info.p = (self.camera_matrix @ np.eye(3, 4)).ravel()
            self._infos.publish(info)
        self.publisher.publish(image)


class BagPlayer:
    """Sends each message as it was recorded, stamp and all."""

    def __init__(self, node: Node, path: Path, topic: str, output: str, *, rate: float, clock: bool) -> None:
        self._bag = Bag(path)
        self.faults = Warnings(node)
        self._rate = rate
        (self._topic, kind) = first_camera(self._bag, topic)
        if kind == COMPRESSED_IMAGE:
            self.publisher = LazyPublisher(node, CompressedImage, compressed_name(resolve_topic(node, output)))
        else:
            self.publisher = LazyPublisher(node, Image, output)
        self._infos = info_publisher(node, output)
        self._clock = LazyPublisher(node, Clock, "/clock") if clock else None
        self.pace = f"from {self._topic}" + (f" at {rate:g} Hz" if rate else "")

    def play(self) -> Iterator[Step]:
        before = None
        for record in camera_records(self._bag, self._topic, self.faults):
            if self._rate:
                pause = 0 if record.kind == CAMERA_INFO else 1 / self._rate
            else:
                pause = 1 / DEFAULT_RATE if before is None else 1e-9 * (record.nanoseconds - before)
            before = record.nanoseconds
            yield Step(pause, partial(self._send, record))
        if before is None:
            raise RetinexError(f"no frame of {self._bag.path} can be read")

    def _send(self, record: Record) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=Time(nanoseconds=record.nanoseconds).to_msg()))
        publisher = self._infos if record.kind == CAMERA_INFO else self.publisher
        publisher.publish(record.serialized)
