"""keyframe_node: camera frames in, merged keyframes out, into a store and onto a topic."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import cv2
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.keyframes.selection import MAX_GAP_S, Burst, Selector
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.store import DEFAULT_KEYFRAME_STORE, Store
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.topics import KEYFRAMES, beside
from retinex_ros.priority import BatchedWakeups, lower_priority, use_idle_scheduling
from retinex_ros.ros.cdr import header_of, origin_of, write_image
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD_S, DiagnosticsPublisher
from retinex_ros.ros.image_subscriber import Arrival, ImageSubscriber
from retinex_ros.ros.input_watchdog import INPUT_TIMEOUT_S
from retinex_ros.ros.lazy_publisher import LazyPublisher
from retinex_ros.ros.parameters import declare
from retinex_ros.ros.runner import run_node, steady_timer
from retinex_ros.ros.topics import resolve_topic

# The input's queue holds what a 120 Hz camera sends between wake-ups.
INPUT_DEPTH, OUTPUT_DEPTH = 20, 10


@dataclass(frozen=True, kw_only=True)
class KeyframeSettings(SelectionSettings, DecoderSettings):
    input: str = setting("camera/image_raw", "the camera's Image topic, or a CompressedImage one ending in /compressed")
    keyframe_store: str = setting(DEFAULT_KEYFRAME_STORE, "the folder that keyframes are added to")
    store_cap_mb: float = setting(10_000.0, "the store's size at which adding stops; nothing is deleted", span=(0, 1e9))


class KeyframeNode:
    def __init__(self, node: Node) -> None:
        settings = declare(node, KeyframeSettings)
        source, target = (resolve_topic(node, topic) for topic in (settings.input, KEYFRAMES))
        if source == target:
            raise RetinexError(f"{source} is both the input and the output")
        if not settings.keyframe_store:
            raise RetinexError("keyframe_store must name a folder")
        self._store = Store(settings.keyframe_store)
        self._cap = round(1e6 * settings.store_cap_mb)
        self._store.create()
        self._selector = Selector(settings)
        self._diagnostics = DiagnosticsPublisher(node, "keyframes", hardware=source)
        self._stored = 0
        self._unstored = 0
        self._size = self._store.size()
        self._worker = ThreadPoolExecutor(1, initializer=use_idle_scheduling)
        self._wakeups = BatchedWakeups()
        self._jobs: list[Future[tuple[bool, str]]] = []
        self._publisher = LazyPublisher(node, Image, KEYFRAMES, depth=OUTPUT_DEPTH)
        problems = self._diagnostics.problems
        self._input = ImageSubscriber(node, settings.input, settings, problems, self._offer, depth=INPUT_DEPTH)
        node.create_service(Trigger, beside(KEYFRAMES, "trigger"), self._trigger)
        steady_timer(node, REPORT_PERIOD_S, self._report)
        node.get_logger().info(f"ready: {source} -> {target} and {self._store.path}")

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._start(self._selector.finish())
        self._worker.shutdown()

    def _offer(self, arrival: Arrival) -> None:
        if not (decoded := self._input.decode(arrival)):
            return
        header, frame = decoded
        origin = origin_of(header, self._input.topic)
        # A camera that leaves its stamps at zero is timed by its frames' arrival.
        seconds = 1e-9 * origin.stamp if origin.stamp else arrival.time
        # While merges queue up, the next keyframe is chosen later, so that memory stays bounded and none is dropped.
        with self._wakeups:
            self._start(self._selector.offer(frame, origin, seconds, may_start=self._unfinished() < 2))

    def _unfinished(self) -> int:
        # A job that has raised ends the node here.
        self._jobs = [job for job in self._jobs if not (job.done() and job.result())]
        return len(self._jobs)

    def _start(self, burst: Burst | None) -> None:
        if burst:
            self._jobs.append(self._worker.submit(self._keep, burst))

    def _keep(self, burst: Burst) -> tuple[bool, str]:
        """Whether it was stored, and where, or why not. It is published either way."""
        keyframe = burst.merged()
        try:
            outcome = True, str(self._store.path / self._store.add(keyframe, cap=self._cap))
            self._stored = self._stored + 1
            self._size = self._store.size()
        except (RetinexError, OSError) as error:
            outcome = False, f"keyframes are published but not stored: {error}"
            self._unstored += 1
        self._diagnostics.problems.note("store", ERROR, "" if outcome[0] else outcome[1])
        self._publisher.publish(write_image(keyframe.original, header_of(keyframe.origin)))
        return outcome

    def _trigger(self, _: Any, response: Any) -> Any:
        burst = self._selector.now() if time.monotonic() - self._input.last_arrival < INPUT_TIMEOUT_S else None
        if burst:
            response.success, response.message = self._worker.submit(self._keep, burst).result()
        else:
            response.success, response.message = False, f"there is no recent frame from {self._input.topic}"
        return response

    def _report(self) -> None:
        if time.monotonic() - self._input.last_arrival > MAX_GAP_S:
            self._start(self._selector.finish())
        self._input.report_silence()
        values = {
            "stored_keyframes": self._stored,
            "unstored_keyframes": self._unstored,
            "merging_keyframes": self._unfinished(),
            "store_mb": round(self._size / 1e6, 1),
            "received_frames": self._input.received,
            "malformed_frames": self._input.malformed,
        }
        self._diagnostics.report("watching for a new view", values)


def main() -> int:
    lower_priority()
    cv2.setNumThreads(1)
    return run_node("keyframe_node", KeyframeNode)
