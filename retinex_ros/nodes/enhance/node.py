"""enhance_node: camera frames in, enhanced frames out.

The executor's thread only receives and reports, so frames are counted and diagnostics flow however slow the model is.
"""

import time

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from retinex_ros.errors import RetinexError
from retinex_ros.media.topics import COMPRESSED, beside
from retinex_ros.memory import release_freed_frames
from retinex_ros.nodes.enhance.outputs import make_views, view_topics
from retinex_ros.nodes.enhance.settings import EnhanceSettings
from retinex_ros.nodes.enhance.statistics import Health
from retinex_ros.nodes.enhance.stream import Arrival, Stream
from retinex_ros.ros.adaptive_subscription import FollowingSubscription
from retinex_ros.ros.camera_info import CameraInfoRelay
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD, WARN
from retinex_ros.ros.input_watchdog import PATIENCE, silence
from retinex_ros.ros.latest_worker import NewestFirst
from retinex_ros.ros.parameters import declare, follow_changes
from retinex_ros.ros.runner import every, run_node
from retinex_ros.ros.topics import resolve_topic

# Enough to count the frames that come while publish() holds the GIL. Only the newest is enhanced.
INPUT_DEPTH = 2
# How long the executor rests after a frame: a share of the time between frames, up to some seconds.
REST_SHARE, LONGEST_REST = 0.75, 0.025


def check_topics(node: Node, settings: EnhanceSettings) -> tuple[str, str]:
    """Return the input's and the output's full names."""
    source, *targets = topics = [resolve_topic(node, name) for name in (settings.input, *view_topics(node, settings))]
    if source in targets:
        raise RetinexError(f"{source} is both the input and an output, so the node would enhance its own frames")
    if len(set(topics)) < len(topics) or targets[0].endswith(COMPRESSED):
        raise RetinexError(f"output cannot be {targets[0]}: the node's other topics end like that")
    return source, targets[0]


def relay_camera_info(node: Node, source: str, target: str) -> CameraInfoRelay | None:
    """None where the two share a namespace, since the camera's own calibration is then beside the output already."""
    topics = [beside(topic, "camera_info") for topic in (source, target)]
    return CameraInfoRelay(node, *topics) if len({resolve_topic(node, topic) for topic in topics}) == 2 else None


class Enhance:
    def __init__(self, node: Node) -> None:
        self._node, settings = node, declare(node, EnhanceSettings)
        source, target = check_topics(node, settings)
        self._health = Health(node, camera=source)
        self._stream = Stream(
            settings, make_views(node, settings), relay_camera_info(node, source, target), self._health
        )
        self._compressed = source.endswith(COMPRESSED)
        kind = CompressedImage if self._compressed else Image
        self._input = FollowingSubscription(node, kind, settings.input, self._receive, depth=INPUT_DEPTH, raw=True)
        self._last_arrival = time.monotonic()
        self._format: object = None
        follow_changes(node, settings, self._stream.apply)
        every(node, REPORT_PERIOD, self._report)
        node.get_logger().info(f"ready: {source} -> {target} on {self._stream.provider}")

    def __enter__(self) -> None:
        self._worker = NewestFirst(self._stream.handle)

    def __exit__(self, *_: object) -> None:
        self._worker.stop()

    def _receive(self, serialized: bytes) -> None:
        before, self._last_arrival = self._last_arrival, time.monotonic()
        self._health.counts["dropped"] += self._worker.offer(Arrival(serialized, self._compressed, self._last_arrival))
        self._health.counts["received"] += 1
        # The executor's own work would take the GIL and a core from this frame, so it rests until the next is near.
        self._worker.wait_until_idle(min(REST_SHARE * (self._last_arrival - before), LONGEST_REST))

    def _report(self) -> None:
        problems, busy, fallback = self._health.problems, self._worker.check(), self._stream.fallback
        problems.note("silence", ERROR, silence(self._node, self._input.subscription, self._last_arrival))
        problems.note("stall", ERROR, f"stalled: one frame has taken {busy:.0f} s so far" if busy >= PATIENCE else "")
        problems.note("fallback", WARN, fallback and f"falling back to {self._stream.provider}: {fallback}")
        activity = self._stream.activity if self._health.counts["received"] else "waiting for the first frame"
        self._health.report(activity, facts := self._stream.facts)
        if facts["format"] != self._format:
            self._format = facts["format"]
            release_freed_frames()


def main() -> int:
    return run_node("enhance_node", Enhance)
