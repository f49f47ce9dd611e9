"""What camera_node sends, and when."""

from collections.abc import Callable, Iterator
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

from retinex_ros.image import Frame
from retinex_ros.media.bags import Record, camera_records, find_camera
from retinex_ros.media.encodings import encoding_of
from retinex_ros.media.sources import Source
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED_IMAGE, beside, compressed_name
from retinex_ros.ros.lazy_publisher import Outlet
from retinex_ros.ros.topics import resolve_topic

DEFAULT_RATE = 30.0


class Step(NamedTuple):
    # Seconds after the step before.
    pause: float
    send: Callable[[], None]


def info_outlet(node: Node, output: str) -> Outlet:
    return Outlet(node, CameraInfo, beside(resolve_topic(node, output), "camera_info"))


class FramePlayer:
    """Stamps each frame as it is sent."""

    def __init__(self, node: Node, source: Source, output: str, *, rate: float, frame_id: str) -> None:
        self._source, self._rate = source, rate or source.rate or DEFAULT_RATE
        self._clock, self._frame_id, self._bridge = node.get_clock(), frame_id, CvBridge()
        self.outlet, self.pace = Outlet(node, Image, output), f"at {self._rate:g} Hz"
        self._infos = None if source.camera_matrix is None else info_outlet(node, output)

    def play(self) -> Iterator[Step]:
        return (Step(1 / self._rate, partial(self._send, frame)) for frame in self._source.play())

    def _send(self, frame: Frame) -> None:
        image, matrix = self._bridge.cv2_to_imgmsg(frame, encoding_of(frame)), self._source.camera_matrix
        image.header = header = Header(stamp=self._clock.now().to_msg(), frame_id=self._frame_id)
        if self._infos and self._infos.watched and matrix is not None:
            info = CameraInfo(header=header, height=frame.shape[0], width=frame.shape[1], distortion_model="plumb_bob")
            info.d, info.k, info.r, info.p = (
                [0.0] * 5,
                matrix.ravel(),
                np.eye(3).ravel(),
                (matrix @ np.eye(3, 4)).ravel(),
            )
            self._infos.publish(info)
        self.outlet.publish(image)


class BagPlayer:
    """Sends each message as it was recorded, stamp and all."""

    def __init__(self, node: Node, path: Path, topic: str, output: str, *, rate: float, clock: bool) -> None:
        self._path, self._rate, (self._topic, kind) = path, rate, find_camera(path, topic)
        if kind == COMPRESSED_IMAGE:
            self.outlet = Outlet(node, CompressedImage, compressed_name(resolve_topic(node, output)))
        else:
            self.outlet = Outlet(node, Image, output)
        self._infos, self._clock = info_outlet(node, output), Outlet(node, Clock, "/clock") if clock else None
        self.pace = f"from {self._topic}" + (f" at {rate:g} Hz" if rate else "")

    def play(self) -> Iterator[Step]:
        before = None
        for record in camera_records(self._path, self._topic):
            if self._rate:
                pause = 0 if record.kind == CAMERA_INFO else 1 / self._rate
            else:
                pause = 1 / DEFAULT_RATE if before is None else 1e-9 * (record.nanoseconds - before)
            before = record.nanoseconds
            yield Step(pause, partial(self._send, record))

    def _send(self, record: Record) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=Time(nanoseconds=record.nanoseconds).to_msg()))
        (self._infos if record.kind == CAMERA_INFO else self.outlet).publish(record.serialized)
