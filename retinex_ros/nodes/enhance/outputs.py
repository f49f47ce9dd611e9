"""enhance_node's picture topics, each drawn only while it is watched."""

import math
import time
from collections.abc import Callable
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
from retinex_ros.ros.lazy_publisher import Outlet
from retinex_ros.ros.topics import resolve_topic

CONVERSIONS = {
    ("bgr8", "rgb8"): cv2.COLOR_BGR2RGB,
    ("bgr8", "mono8"): cv2.COLOR_BGR2GRAY,
    ("mono8", "bgr8"): cv2.COLOR_GRAY2BGR,
    ("mono8", "rgb8"): cv2.COLOR_GRAY2RGB,
}


class Shot(NamedTuple):
    header: Header
    frame: Frame
    picture: Frame
    # None where the model did not make the picture.
    illumination: Map | None = None


class View:
    def __init__(self, outlet: Outlet, draw: Callable[[Shot], Any], *, rate: float = 0) -> None:
        self.outlet, self._draw = outlet, draw
        self._period, self._next_turn = 1 / rate if rate else 0, -math.inf

    def due(self, arrival: float) -> bool:
        return arrival >= self._next_turn and self.outlet.watched

    def publish(self, shot: Shot, arrival: float) -> float | None:
        """Return the seconds that DDS took, or None if there was nothing to show."""
        message = self._draw(shot)
        if message is None:
            return None
        # Turns keep to a schedule, or waiting for the next frame would lower the rate.
        self._next_turn = max(self._next_turn, arrival - self._period / 2) + self._period
        start = time.monotonic()
        self.outlet.publish(message)
        return time.monotonic() - start


def picture_message(shot: Shot, encoding: str) -> bytes:
    conversion = CONVERSIONS.get((encoding_of(shot.picture), encoding))
    if conversion is None:
        return write_image(shot.picture, shot.header)
    return write_image(cv2.cvtColor(shot.picture, conversion), shot.header, encoding)


def jpeg_message(shot: Shot, settings: EnhanceSettings) -> CompressedImage:
    # For any other label, image_transport's subscriber swaps the colours.
    message = CompressedImage(header=shot.header, format="{0}; jpeg compressed {0}".format(encoding_of(shot.picture)))
    message.data.frombytes(
        encode_jpeg(shot.picture, quality=settings.compressed_quality, widest=settings.compressed_width)
    )
    return message


def illumination_message(shot: Shot) -> bytes | None:
    if shot.illumination is None:
        return None
    levels = cv2.convertScaleAbs(shot.illumination, alpha=255)
    return write_image(cv2.resize(levels, shot.picture.shape[1::-1]), shot.header)


def side_by_side_message(shot: Shot) -> bytes:
    return write_image(np.hstack([to_8_bit(shot.frame), shot.picture]), shot.header)


def view_topics(node: Node, settings: EnhanceSettings) -> tuple[str, str, str, str]:
    """The others follow the output wherever it is remapped."""
    output = resolve_topic(node, settings.output)
    return settings.output, output + COMPRESSED, beside(output, "illumination"), beside(output, "side_by_side")


def make_views(node: Node, settings: EnhanceSettings) -> list[View]:
    picture, jpeg, illumination, side_by_side = view_topics(node, settings)
    # An old frame is not worth sending again to a person, so the views that are only for looking at keep one.
    return [
        View(Outlet(node, Image, picture), lambda shot: picture_message(shot, settings.output_encoding)),
        View(
            Outlet(node, CompressedImage, jpeg, depth=1),
            lambda shot: jpeg_message(shot, settings),
            rate=settings.compressed_rate,
        ),
        View(Outlet(node, Image, illumination, depth=1), illumination_message),
        View(Outlet(node, Image, side_by_side, depth=1), side_by_side_message),
    ]
