"""Receiving, decoding and counting an image topic's frames."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.topics import KEYFRAMES, is_compressed
from retinex_ros.media.unpacker import Unpacker
from retinex_ros.ros.adaptive_subscription import AdaptiveSubscription
from retinex_ros.ros.cdr import read_compressed_image, read_image
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD_S, WARN, Problems
from retinex_ros.ros.input_watchdog import describe_silence
from retinex_ros.ros.topics import resolve_topic

# Video needs every packet, so a compressed topic's queue must outlast a stall of the executor.
COMPRESSED_DEPTH = 60


class Arrival(NamedTuple):
    # For the Decoder.
    message: Any
    # By time.monotonic().
    time: float


@dataclass
class ImageSubscriber:
    """Messages reach `on_arrival` undecoded, so that a node can drop them, or `decode` them in another thread.

    Only H.264 and H.265 are decoded as they arrive, since each picture rests on those before it.
    """

    node: Node
    name: str
    settings: DecoderSettings
    problems: Problems
    on_arrival: Callable[[Arrival], None]
    depth: int
    level_if_all_fail: bytes = WARN

    def __post_init__(self) -> None:
        self.topic = resolve_topic(self.node, self.name)
        # keyframe_node scales white to 65535, so a dark keyframe must not be taken for a sensor with fewer bits.
        scaled = self.topic.endswith(KEYFRAMES) and not self.settings.bit_depth
        self.decoder = Decoder(replace(self.settings, bit_depth=16) if scaled else self.settings)
        self.received = self.malformed = 0
        self._counting = threading.Lock()
        self.last_arrival = time.monotonic()
        self._last_readable = -math.inf
        compressed = is_compressed(self.topic)
        self._deserialize = read_compressed_image if compressed else read_image
        kind = CompressedImage if compressed else Image
        self._unpacker: Unpacker[None] = Unpacker()
        depth = max(self.depth, COMPRESSED_DEPTH) if compressed else self.depth
        self._input = AdaptiveSubscription(self.node, kind, self.name, self._receive, depth=depth, raw=True)

    def decode(self, arrival: Arrival) -> tuple[Header, Frame] | None:
        """None for a malformed message, which is counted and reported."""
        try:
            frame = self.decoder.decode(arrival.message)
        except RetinexError as error:
            self._skip(error, arrival.time)
            return None
        self.problems.clear("malformed")
        self._last_readable = arrival.time
        return arrival.message.header, frame

    def report_silence(self) -> None:
        self.problems.note("silence", ERROR, describe_silence(self.node, self._input.subscription, self.last_arrival))

    def _receive(self, serialized: bytes) -> None:
        self.received += 1
        self.last_arrival = time.monotonic()
        try:
            unpacked = self._unpacker.feed(self._deserialize(serialized), None)
        except RetinexError as error:
            self._skip(error, self.last_arrival)
            return
        for _, message in unpacked:
            self.on_arrival(Arrival(message, self.last_arrival))

    def _skip(self, error: RetinexError, arrived: float) -> None:
        with self._counting:
            self.malformed += 1
        level = WARN if arrived - self._last_readable < REPORT_PERIOD_S else self.level_if_all_fail
        self.problems.note("malformed", level, f"skipping frames: {error}")
