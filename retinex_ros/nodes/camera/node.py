"""camera_node: plays an image, a folder, a video, a bag or the rendered tunnel as a camera."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
from rclpy.duration import Duration
from rclpy.node import Node

from retinex_ros.config_field import check_settings, setting
from retinex_ros.errors import RetinexError
from retinex_ros.image import MAX_SIDES, MIN_SIDE, Frame, check_size
from retinex_ros.media.bags.folder import is_bag
from retinex_ros.media.sources import Source, SourceSettings, open_source
from retinex_ros.nodes.camera.players import DEFAULT_RATE, BagPlayer, FramePlayer, Step, Warnings
from retinex_ros.ros.parameters import declare
from retinex_ros.ros.runner import Finished, run_node, steady_timer
from retinex_ros.ros.topics import resolve_topic
from retinex_ros.simulation.tunnel import Tunnel

LAST_FRAME_TIMEOUT = Duration(seconds=1)
# Seconds. A subscriber learns of a publisher a little after the publisher learns of it.
SUBSCRIBER_POLL, DISCOVERY_MARGIN = 0.1, 0.3


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    source: str = setting("", "an image, a folder of images, a video or a bag; empty for the rendered tunnel")
    topic: str = setting("", "the bag's image topic to play; empty for its first camera")
    output: str = setting("camera/image_raw", "the topic for the frames")
    frame_id: str = setting("camera", "the frame_id of each header; a bag keeps its own")
    rate: float = setting(0.0, "frames a second; 0 is a video's or a bag's own pace, or else 30", span=(0, 1000))
    loop: bool = setting(True, "start again at the end; otherwise wait for a subscriber, play once and exit")
    clock: bool = setting(False, "publish a bag's time on /clock")
    width: int = setting(640, "the tunnel's width", span=(MIN_SIDE, MAX_SIDES[0]))
    height: int = setting(480, "the tunnel's height", span=(MIN_SIDE, MAX_SIDES[0]))
    seed: int = setting(0, "the tunnel's rock and noise", span=(0, 2**32))
    darkness: float = setting(0.0, "stops less light in the tunnel, and so more noise", span=(0, 8))

    def __post_init__(self) -> None:
        check_settings(self)
        check_size(self.width, self.height)


def tunnel_player(node: Node, settings: CameraSettings) -> FramePlayer:
    tunnel = Tunnel(width=settings.width, height=settings.height, seed=settings.seed, darkness=settings.darkness)
    rate = settings.rate or DEFAULT_RATE

    def frames() -> Iterator[Frame]:
        return (tunnel.view(index / rate).dark for index in itertools.count())

    return FramePlayer(node, frames, settings.output, rate, settings.frame_id, tunnel.camera_matrix)


def file_player(node: Node, path: Path, settings: CameraSettings) -> FramePlayer:
    warn = Warnings(node)

    def reopen() -> Source:
        # Deep pixels go out as they were saved, as the camera's would, and the subscriber finds their depth.
        return open_source(path, SourceSettings(bit_depth=16), warn, subfolders=False)

    source = reopen()
    stills = list(source.frames) if source.length == 1 else None

    def frames() -> Iterator[Frame]:
        stamped = None
        for stamped in stills or reopen().frames:
            yield stamped.frame
        if stamped is None:
            raise RetinexError(f"no frame of {path} can be read")

    rate = settings.rate or float(source.rate) or DEFAULT_RATE
    return FramePlayer(node, frames, settings.output, rate=rate, frame_id=settings.frame_id)


def make_player(node: Node, settings: CameraSettings) -> BagPlayer | FramePlayer:
    resolve_topic(node, settings.output)
    if not settings.source:
        return tunnel_player(node, settings)
    path = Path(settings.source).expanduser()
    if is_bag(path):
        return BagPlayer(node, path, settings.topic, settings.output, rate=settings.rate, clock=settings.clock)
    return file_player(node, path, settings)


class CameraNode:
    def __init__(self, node: Node) -> None:
        settings = declare(node, CameraSettings)
        self._player = player = make_player(node, settings)
        plays = itertools.count() if settings.loop else range(1)
        self._steps: Iterator[Step] = (step for _ in plays for step in player.play())
        self._send: Callable[[], None] | None = None
        self._started, self._due = settings.loop, time.monotonic()
        self._timer = steady_timer(node, SUBSCRIBER_POLL, self._advance)
        topic = player.publisher.native.topic_name
        node.get_logger().info(f"ready: {settings.source or 'the rendered tunnel'} -> {topic} {player.pace}")

    def _advance(self) -> None:
        if not self._started:
            self._started = self._player.publisher.has_subscribers
            self._due = time.monotonic() + DISCOVERY_MARGIN
            return
        if self._send:
            self._send()
        step = next(self._steps, None)
        if step is None:
            self._player.publisher.native.wait_for_all_acked(LAST_FRAME_TIMEOUT)
            if isinstance(self._player, BagPlayer) and self._player.faults.seen:
                raise RetinexError("the bag was played, except for what is named above")
            raise Finished
        # A player that has fallen behind goes on from now, since a burst would only be dropped.
        now, self._send = time.monotonic(), step.send
        self._due = max(self._due + step.pause, now)
        self._timer.timer_period_ns = round(1e9 * (self._due - now))
        self._timer.reset()


def main() -> int:
    # Spread over every core, the rendering would stall the threads of the node that it feeds.
    cv2.setNumThreads(1)
    return run_node("camera_node", CameraNode)
