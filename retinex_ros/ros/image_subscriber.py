"""An image topic as decoded frames, for the keyframe nodes."""

import time
from collections.abc import Callable
from dataclasses import replace

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import Origin
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.topics import COMPRESSED, KEYFRAMES
from retinex_ros.ros.adaptive_subscription import FollowingSubscription
from retinex_ros.ros.cdr import read_compressed_image, read_image
from retinex_ros.ros.diagnostics import WARN, Problems
from retinex_ros.ros.topics import resolve_topic


def header_of(origin: Origin) -> Header:
    header = Header(frame_id=origin.frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(origin.stamp or 0, 10**9)
    return header


class Intake:
    def __init__(
        self,
        node: Node,
        topic: str,
        settings: DecoderSettings,
        problems: Problems,
        take: Callable[[Frame, Origin], None],
        *,
        depth: int,
    ) -> None:
        self.topic, self._problems, self._take = resolve_topic(node, topic), problems, take
        # keyframe_node scales white to 65535, so a dark keyframe must not be taken for a sensor with fewer bits.
        scaled = self.topic.endswith(KEYFRAMES) and not settings.bit_depth
        self._decoder = Decoder(replace(settings, bit_depth=16) if scaled else settings)
        self.received = self.malformed = 0
        self.last_arrival = time.monotonic()
        self._compressed = self.topic.endswith(COMPRESSED)
        kind = CompressedImage if self._compressed else Image
        self.input = FollowingSubscription(node, kind, topic, self._receive, depth=depth, raw=True)

    def _receive(self, serialized: bytes) -> None:
        self.received, self.last_arrival = self.received + 1, time.monotonic()
        try:
            message = (read_compressed_image if self._compressed else read_image)(serialized)
            frame = self._decoder.decode(message)
        except RetinexError as error:
            self.malformed += 1
            self._problems.note("malformed", WARN, f"skipping frames: {error}")
            return
        self._problems.clear("malformed")
        header = message.header
        self._take(frame, Origin(header.stamp.sec * 10**9 + header.stamp.nanosec, header.frame_id, self.topic))
