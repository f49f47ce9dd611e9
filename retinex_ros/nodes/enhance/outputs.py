"""enhance_node's picture topics, each computed only while it has subscribers."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from retinex_ros.image import Frame, to_8_bit
from retinex_ros.live.model import Map
from retinex_ros.media.compressed import encode_jpeg
from retinex_ros.media.encodings import encoding_of
from retinex_ros.media.topics import COMPRESSED, beside
from retinex_ros.nodes.enhance.settings import EnhanceSettings
from retinex_ros.ros.cdr import write_image
from retinex_ros.ros.lazy_publisher import LazyPublisher
from retinex_ros.ros.topics import resolve_topic

CONVERSIONS = {
    ("bgr8", "rgb8"): cv2.COLOR_BGR2RGB,
    ("bgr8", "mono8"): cv2.COLOR_BGR2GRAY,
    ("mono8", "bgr8"): cv2.COLOR_GRAY2BGR,
    ("mono8", "rgb8"): cv2.COLOR_GRAY2RGB,
}


class EnhancedFrame(NamedTuple):
    header: Header
    frame: Frame
    picture: Frame
    # None where the model did not make the picture.
    illumination: Map | None = None


class Output:
    def __init__(
        self, publisher: LazyPublisher, to_message: Callable[[EnhancedFrame], Any], *, rate: float = 0
    ) -> None:
        self.publisher, self._to_message = publisher, to_message
        self._period = 1 / rate if rate else 0
        self._next_due = -math.inf

    def due(self, arrival: float) -> bool:
        return arrival >= self._next_due and self.publisher.has_subscribers

    def publish(self, enhanced: EnhancedFrame, arrival: float) -> float | None:
        """Return the seconds that DDS took, or None if there was nothing to show."""
        message = self._to_message(enhanced)
        if message is None:
            return None
        # Messages keep to a schedule, or waiting for the next frame would lower the rate.
        self._next_due = max(self._next_due, arrival - self._period / 2) + self._period
        start = time.monotonic()
        self.publisher.publish(message)
        return time.monotonic() - start


def picture_message(enhanced: EnhancedFrame, encoding: str) -> bytes:
    conversion = CONVERSIONS.get((encoding_of(enhanced.picture), encoding))
    if conversion is None:
        return write_image(enhanced.picture, enhanced.header)
    return write_image(cv2.cvtColor(enhanced.picture, conversion), enhanced.header, encoding)


def jpeg_message(enhanced: EnhancedFrame, settings: EnhanceSettings) -> CompressedImage:
    # For any other label, image_transport's subscriber swaps the colours.
    encoding = encoding_of(enhanced.picture)
    message = CompressedImage(header=enhanced.header, format=f"{encoding}; jpeg compressed {encoding}")
    jpeg = encode_jpeg(enhanced.picture, quality=settings.compressed_quality, max_width=settings.compressed_width)
    message.data.frombytes(jpeg)
    return message


def illumination_message(enhanced: EnhancedFrame) -> bytes | None:
    if enhanced.illumination is None:
        return None
    levels = cv2.convertScaleAbs(enhanced.illumination, alpha=255)
    return write_image(cv2.resize(levels, enhanced.picture.shape[1::-1]), enhanced.header)


def side_by_side_message(enhanced: EnhancedFrame) -> bytes:
    return write_image(np.hstack([to_8_bit(enhanced.frame), enhanced.picture]), enhanced.header)


def output_topics(node: Node, settings: EnhanceSettings) -> tuple[str, str, str, str]:
    """The others follow the output wherever it is remapped."""
    output = resolve_topic(node, settings.output)
    return settings.output, output + COMPRESSED, beside(output, "illumination"), beside(output, "side_by_side")


def make_outputs(node: Node, settings: EnhanceSettings) -> list[Output]:
    picture, jpeg, illumination, side_by_side = output_topics(node, settings)
    # An old frame is not worth sending again to a person, so the outputs that are only for looking at keep one.
    jpeg_publisher = LazyPublisher(node, CompressedImage, jpeg, depth=1)
    return [
        Output(LazyPublisher(node, Image, picture), partial(picture_message, encoding=settings.output_encoding)),
        Output(jpeg_publisher, partial(jpeg_message, settings=settings), rate=settings.compressed_rate),
        Output(LazyPublisher(node, Image, illumination, depth=1), illumination_message),
        Output(LazyPublisher(node, Image, side_by_side, depth=1), side_by_side_message),
    ]
