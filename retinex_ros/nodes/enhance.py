"""enhance_node: camera frames in, enhanced frames out."""

import sys
from dataclasses import dataclass

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from retinex_ros.errors import RetinexError
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.frames import MIN_SIDE
from retinex_ros.live.settings import Settings, setting
from retinex_ros.media.encodings import decode
from retinex_ros.nodes.images import ImagePublisher, NewestImageSubscriber
from retinex_ros.nodes.parameters import declare, resolve_topic
from retinex_ros.nodes.runner import run_node

SECONDS_BETWEEN_COMPLAINTS = 5.0


@dataclass(frozen=True, kw_only=True)
class EnhanceSettings(Settings):
    input: str = setting("camera/image_raw", "the camera's sensor_msgs/Image topic")
    output: str = setting("enhanced/image", "the topic for enhanced frames")


def stamp_seconds(image: Image) -> float:
    return float(image.header.stamp.sec + 1e-9 * image.header.stamp.nanosec)


class Enhance:
    def __init__(self, node: Node) -> None:
        settings = declare(node, EnhanceSettings)
        source, target = resolve_topic(node, settings.input), resolve_topic(node, settings.output)
        if source == target:
            raise RetinexError(f"input and output are both {source}, so the node would enhance its own frames")
        self._logger = node.get_logger()
        self._enhancer = Enhancer(settings)
        # A model that cannot run fails now, not at the first frame.
        self._enhancer.enhance(np.zeros((MIN_SIDE, MIN_SIDE, 3), np.uint8))
        self._output = ImagePublisher(node, settings.output)
        NewestImageSubscriber(node, settings.input, self._on_image)
        self._logger.info(f"ready: {source} -> {target} on {self._enhancer.provider}")

    def _on_image(self, image: Image) -> None:
        try:
            picture = self._enhancer.enhance(decode(image), stamp=stamp_seconds(image))
        except RetinexError as error:
            self._logger.error(f"skipping frames: {error}", throttle_duration_sec=SECONDS_BETWEEN_COMPLAINTS)
        else:
            self._output.publish(picture, image.header)


def main() -> int:
    return run_node("enhance_node", Enhance)


if __name__ == "__main__":
    sys.exit(main())
