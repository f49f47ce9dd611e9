"""enhance_node: camera frames in, enhanced frames out.

The executor's thread only receives and reports, so frames are counted and diagnostics flow however slow the model is.
"""

import math
import time

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import MIN_SIDE, Frame, to_8_bit
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.gamma import gamma_correct
from retinex_ros.live.model import Result
from retinex_ros.media.topics import COMPRESSED, beside
from retinex_ros.memory import release_freed_frames
from retinex_ros.nodes.enhance.outputs import EnhancedFrame, Output, make_outputs, output_topics
from retinex_ros.nodes.enhance.settings import EnhanceSettings
from retinex_ros.nodes.enhance.statistics import Statistics
from retinex_ros.ros.camera_info_relay import CameraInfoRelay
from retinex_ros.ros.cdr import stamp_seconds
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD_S, WARN, DiagnosticsPublisher
from retinex_ros.ros.image_subscriber import Arrival, ImageSubscriber
from retinex_ros.ros.input_watchdog import INPUT_TIMEOUT_S
from retinex_ros.ros.latest_worker import LatestWorker
from retinex_ros.ros.parameters import declare, follow_changes
from retinex_ros.ros.runner import run_node, steady_timer
from retinex_ros.ros.topics import resolve_topic

# Enough to count the frames that come while publish() holds the GIL. Only the newest is enhanced.
INPUT_DEPTH = 2
# How long the executor pauses after a frame: a share of the time between frames, up to a limit.
PAUSE_SHARE, MAX_PAUSE_S = 0.75, 0.025
TOO_DARK = "too dark to trust: the frame is black or mostly noise"
BLINDED = "blinded: a lamp or its reflection whites out part of a dark view"
# Under this share of the scene's light gets through the dust.
POOR_VISIBILITY = 0.55


def hazards(result: Result | None) -> dict[str, str]:
    """What makes the picture less than it seems, by kind. A text is empty while there is no such problem."""
    visibility = 1.0 if not result or result.visibility is None or result.too_dark else result.visibility
    dust = f"poor visibility: dust or haze hides about {1 - visibility:.0%} of the scene"
    return {
        "dark": TOO_DARK if result and result.too_dark else "",
        "blinded": BLINDED if result and result.blinded else "",
        "dust": dust if visibility < POOR_VISIBILITY else "",
    }


def check_topics(node: Node, settings: EnhanceSettings) -> tuple[str, str]:
    """Return the input's and the output's full names."""
    source, *targets = topics = [resolve_topic(node, name) for name in (settings.input, *output_topics(node, settings))]
    if source in targets:
        raise RetinexError(f"{source} is both the input and an output, so the node would enhance its own frames")
    if len(set(topics)) < len(topics) or targets[0].endswith(COMPRESSED):
        raise RetinexError(f"output cannot be {targets[0]}: the node's other topics end like that")
    return source, targets[0]


def relay_camera_info(node: Node, source: str, target: str) -> CameraInfoRelay | None:
    """None where the two share a namespace, since the camera's own calibration is then beside the output already."""
    topics = [beside(topic, "camera_info") for topic in (source, target)]
    return CameraInfoRelay(node, *topics) if len({resolve_topic(node, topic) for topic in topics}) == 2 else None


class EnhanceNode:
    def __init__(self, node: Node) -> None:
        settings = declare(node, EnhanceSettings)
        source, target = check_topics(node, settings)
        self._diagnostics = DiagnosticsPublisher(node, "stream", hardware=source)
        self._problems = self._diagnostics.problems
        self._statistics = Statistics()
        self._outputs = make_outputs(node, settings)
        self._camera_info = relay_camera_info(node, source, target)
        self._enhancer = Enhancer(settings)
        # A model that cannot run fails now, not at the first frame.
        self._enhancer.enhance(np.zeros((MIN_SIDE, MIN_SIDE, 3), np.uint8))
        self._apply(settings)
        self._input = ImageSubscriber(
            node, settings.input, settings, self._problems, self._receive, depth=INPUT_DEPTH, level_if_all_fail=ERROR
        )
        self._previous_arrival = time.monotonic()
        self._last_enhanced = -math.inf
        self._result: Result | None = None
        self._format = self._encoding = ""
        follow_changes(node, settings, self._apply)
        steady_timer(node, REPORT_PERIOD_S, self._report)
        node.get_logger().info(f"ready: {source} -> {target} on {self._enhancer.provider}")

    def __enter__(self) -> None:
        self._worker = LatestWorker(self._process)

    def __exit__(self, *_: object) -> None:
        self._worker.stop()

    def _apply(self, settings: EnhanceSettings) -> None:
        self._enhancer.settings = settings
        self._bypass = settings.bypass

    def _receive(self, arrival: Arrival) -> None:
        if self._worker.offer(arrival):
            self._statistics.dropped += 1
        period = arrival.time - self._previous_arrival
        self._previous_arrival = arrival.time
        # The executor's own work would take the GIL and a core from this frame, so it pauses until the next is near.
        self._worker.wait_until_idle(min(PAUSE_SHARE * period, MAX_PAUSE_S))

    def _process(self, arrival: Arrival) -> None:
        """In the worker's thread: decode, enhance, publish."""
        outputs = [output for output in self._outputs if output.due(arrival.time)]
        # Without subscribers, one frame for each report keeps the diagnostics true.
        wanted = outputs or arrival.time - self._last_enhanced >= REPORT_PERIOD_S
        if not wanted and not (self._camera_info and self._camera_info.publisher.has_subscribers):
            return
        if not (decoded := self._input.decode(arrival)):
            return
        header, frame = decoded
        if wanted:
            self._last_enhanced = arrival.time
            self._publish(self._enhance(header, frame, arrival.time), outputs, arrival.time)
        if self._camera_info:
            self._camera_info.publish_for(header, frame)

    def _enhance(self, header: Header, frame: Frame, arrival: float) -> EnhancedFrame:
        result = None
        if (encoding := self._input.decoder.description) != self._encoding:
            self._encoding = encoding
            self._enhancer.reset()
        try:
            if not self._bypass:
                # A camera that leaves its stamps at zero is still a stream.
                result = self._enhancer.process(frame, stamp_seconds(header) or arrival)
            self._problems.clear("model")
        except RetinexError as error:
            self._statistics.failed += 1
            self._problems.note("model", ERROR, f"inference failed, so frames are only brightened: {error}")
        self._result = result
        for kind, text in hazards(result).items():
            self._problems.note(kind, WARN, text)
        if result:
            return EnhancedFrame(header, frame, result.picture, result.illumination)
        return EnhancedFrame(header, frame, to_8_bit(frame) if self._bypass else gamma_correct(frame))

    def _publish(self, enhanced: EnhancedFrame, outputs: list[Output], arrival: float) -> None:
        seconds = [spent for output in outputs if (spent := output.publish(enhanced, arrival)) is not None]
        if seconds:
            self._statistics.count_published(latency=time.monotonic() - arrival, publishing=sum(seconds))

    def _activity(self) -> str:
        if not self._input.received:
            return "waiting for the first frame"
        if not any(output.publisher.has_subscribers for output in self._outputs):
            return "idle: no subscribers"
        if self._bypass:
            return "bypassed"
        return "enhancing, while TensorRT builds its engine" if self._enhancer.building else "enhancing"

    def _report(self) -> None:
        busy = self._worker.check()
        self._input.report_silence()
        stall = f"stalled: one frame has taken {busy:.0f} s so far" if busy >= INPUT_TIMEOUT_S else ""
        self._problems.note("stall", ERROR, stall)
        provider, fallback = self._enhancer.provider, self._enhancer.fallback
        self._problems.note("fallback", WARN, f"falling back to {provider}: {fallback}" if fallback else "")
        result = self._result  # The worker may replace it.
        frame_format = self._input.decoder.description
        values = self._statistics.report(received=self._input.received, malformed=self._input.malformed) | {
            "provider": provider,
            "gain": round(float(np.median(result.gain)), 1) if result else "",
            "too_dark": "true" if result and result.too_dark else "false",
            "visibility": "" if not result or result.visibility is None else round(result.visibility, 2),
            "format": frame_format,
        }
        self._diagnostics.report(self._activity(), values)
        if frame_format != self._format:
            self._format = frame_format
            release_freed_frames()


def main() -> int:
    return run_node("enhance_node", EnhanceNode)
