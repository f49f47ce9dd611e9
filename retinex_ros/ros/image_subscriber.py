"""Receiving, decoding and counting an image topic's frames."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.topics import COMPRESSED, KEYFRAMES
from retinex_ros.ros.adaptive_subscription import AdaptiveSubscription
from retinex_ros.ros.cdr import read_compressed_image, read_image
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD_S, WARN, Problems
from retinex_ros.ros.input_watchdog import describe_silence
from retinex_ros.ros.topics import resolve_topic


class Arrival(NamedTuple):
    serialized: bytes
    # By time.monotonic().
    time: float


@dataclass
class ImageSubscriber:
    """Messages reach `on_arrival` undecoded, so that a node can drop them, or `decode` them in another thread."""

    node: Node
    name: str
    settings: DecoderSettings
    problems: Problems
    on_arrival: Callable[[Arrival], None]
    depth: int

    def __post_init__(self) -> None:
        self.topic = resolve_topic(self.node, self.name)
        # keyframe_node scales white to 65535, so a dark keyframe must not be taken for a sensor with fewer bits.
        scaled = self.topic.endswith(KEYFRAMES) and not self.settings.bit_depth
        self.decoder = Decoder(replace(self.settings, bit_depth=16) if scaled else self.settings)
        self.received = self.malformed = 0
        self.last_arrival = time.monotonic()
        self._last_readable = -math.inf
        compressed = self.topic.endswith(COMPRESSED)
        self._deserialize = read_compressed_image if compressed else read_image
        kind = CompressedImage if compressed else Image
        self._input = AdaptiveSubscription(self.node, kind, self.name, self._receive, depth=self.depth, raw=True)

    def decode(self, arrival: Arrival, *, level_if_all_fail: bytes = WARN) -> tuple[Header, Frame] | None:
        """None for a malformed message, which is counted and reported."""
        try:
            message = self._deserialize(arrival.serialized)
            frame = self.decoder.decode(message)
        except RetinexError as error:
            self.malformed += 1
            level = WARN if arrival.time - self._last_readable < REPORT_PERIOD_S else level_if_all_fail
            self.problems.note("malformed", level, f"skipping frames: {error}")
            return None
        self.problems.clear("malformed")
        self._last_readable = arrival.time
        return message.header, frame

    def report_silence(self) -> None:
        self.problems.note("silence", ERROR, describe_silence(self.node, self._input.subscription, self.last_arrival))

    def _receive(self, serialized: bytes) -> None:
        self.received += 1
        self.last_arrival = time.monotonic()
        self.on_arrival(Arrival(serialized, self.last_arrival))
