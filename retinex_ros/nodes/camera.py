"""camera_node: plays an image, a folder, a video or the rendered tunnel as a camera."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header

from retinex_ros.live.frames import MAX_SIDES, MIN_SIDE, check_size
from retinex_ros.live.settings import check_settings, setting
from retinex_ros.media.sources import Source, open_source, tunnel_source
from retinex_ros.media.tunnel import Tunnel
from retinex_ros.nodes.images import ImagePublisher
from retinex_ros.nodes.parameters import declare, resolve_topic
from retinex_ros.nodes.runner import Finished, run_node

DEFAULT_RATE = 30.0
LAST_FRAME_PATIENCE = Duration(seconds=1)


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    source: str = setting("", "an image, a folder of images or a video; empty for the rendered tunnel")
    output: str = setting("camera/image_raw", "the topic for the frames")
    frame_id: str = setting("camera", "the frame_id of each header")
    rate: float = setting(0.0, "frames a second; 0 is a video's own rate, or else 30", span=(0, 1000))
    loop: bool = setting(True, "start again at the end; otherwise wait for a subscriber, play once and exit")
    width: int = setting(640, "the tunnel's width", span=(MIN_SIDE, MAX_SIDES[0]))
    height: int = setting(480, "the tunnel's height", span=(MIN_SIDE, MAX_SIDES[0]))
    seed: int = setting(0, "the tunnel's rock and noise", span=(0, 2**32))

    def __post_init__(self) -> None:
        check_settings(self)
        check_size(self.width, self.height)

    def open(self) -> Source:
        if self.source:
            return open_source(Path(self.source).expanduser())
        return tunnel_source(Tunnel(width=self.width, height=self.height, seed=self.seed), self.rate or DEFAULT_RATE)


class Camera:
    def __init__(self, node: Node) -> None:
        settings = declare(node, CameraSettings)
        topic, source = resolve_topic(node, settings.output), settings.open()
        rate = settings.rate or source.rate or DEFAULT_RATE
        plays = itertools.count() if settings.loop else range(1)
        self._frames = (frame for _ in plays for frame in source.play())
        self._clock, self._frame_id = node.get_clock(), settings.frame_id
        self._output = ImagePublisher(node, settings.output)
        self._started = settings.loop
        node.create_timer(1 / rate, self._publish_next)
        node.get_logger().info(f"ready: {settings.source or 'the rendered tunnel'} -> {topic} at {rate:g} Hz")

    def _publish_next(self) -> None:
        if not self._started:
            self._started = self._output.publisher.get_subscription_count() > 0
            return
        frame = next(self._frames, None)
        if frame is None:
            self._output.publisher.wait_for_all_acked(LAST_FRAME_PATIENCE)
            raise Finished
        self._output.publish(frame, Header(stamp=self._clock.now().to_msg(), frame_id=self._frame_id))


def main() -> int:
    return run_node("camera_node", Camera)


if __name__ == "__main__":
    sys.exit(main())
