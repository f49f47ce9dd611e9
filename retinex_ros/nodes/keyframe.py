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
from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import Origin
from retinex_ros.keyframes.selection import MAX_GAP_S, Burst, Selector
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.store import DEFAULT_KEYFRAME_STORE, Store
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.topics import KEYFRAMES, beside
from retinex_ros.priority import Rests, step_aside, take_only_idle_time
from retinex_ros.ros.cdr import write_image
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD, Status
from retinex_ros.ros.image_subscriber import Intake, header_of
from retinex_ros.ros.input_watchdog import PATIENCE, silence
from retinex_ros.ros.lazy_publisher import Outlet
from retinex_ros.ros.parameters import declare
from retinex_ros.ros.runner import every, run_node
from retinex_ros.ros.topics import resolve_topic

# The input's queue holds what a 120 Hz camera sends during a rest.
INPUT_DEPTH, OUTPUT_DEPTH = 20, 10


@dataclass(frozen=True, kw_only=True)
class KeyframeSettings(SelectionSettings, DecoderSettings):
    input: str = setting("camera/image_raw", "the camera's Image topic, or a CompressedImage one ending in /compressed")
    keyframe_store: str = setting(DEFAULT_KEYFRAME_STORE, "the folder that keyframes are added to")
    store_cap_mb: float = setting(10_000.0, "the store's size at which adding stops; nothing is deleted", span=(0, 1e9))


class Keyframes:
    def __init__(self, node: Node) -> None:
        self._node, settings = node, declare(node, KeyframeSettings)
        source, target = (resolve_topic(node, topic) for topic in (settings.input, KEYFRAMES))
        if source == target:
            raise RetinexError(f"{source} is both the input and the output")
        if not settings.keyframe_store:
            raise RetinexError("keyframe_store must name a folder")
        self._store, self._cap = Store(settings.keyframe_store), round(1e6 * settings.store_cap_mb)
        self._store.create()
        self._selector, self._status = Selector(settings), Status(node, "keyframes", hardware=source)
        self._stored, self._unstored, self._size = 0, 0, self._store.size()
        self._worker, self._rests = ThreadPoolExecutor(1, initializer=take_only_idle_time), Rests()
        self._jobs: list[Future[tuple[bool, str]]] = []
        self._outlet = Outlet(node, Image, KEYFRAMES, depth=OUTPUT_DEPTH)
        self._intake = Intake(node, settings.input, settings, self._status.problems, self._offer, depth=INPUT_DEPTH)
        node.create_service(Trigger, beside(KEYFRAMES, "trigger"), self._trigger)
        every(node, REPORT_PERIOD, self._report)
        node.get_logger().info(f"ready: {source} -> {target} and {self._store.path}")

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._start(self._selector.finish())
        self._worker.shutdown()

    def _offer(self, frame: Frame, origin: Origin) -> None:
        # A camera that leaves its stamps at zero is timed by its frames' arrival.
        seconds = 1e-9 * origin.stamp if origin.stamp else self._intake.last_arrival
        # While merges queue up, the next keyframe is chosen later, so that memory stays bounded and none is dropped.
        with self._rests:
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
            self._stored, self._size = self._stored + 1, self._store.size()
        except (RetinexError, OSError) as error:
            outcome = False, f"keyframes are published but not stored: {error}"
            self._unstored += 1
        self._status.problems.note("store", ERROR, "" if outcome[0] else outcome[1])
        self._outlet.publish(write_image(keyframe.original, header_of(keyframe.origin)))
        return outcome

    def _trigger(self, _: Any, response: Any) -> Any:
        burst = self._selector.now() if time.monotonic() - self._intake.last_arrival < PATIENCE else None
        if burst:
            response.success, response.message = self._worker.submit(self._keep, burst).result()
        else:
            response.success, response.message = False, f"there is no recent frame from {self._intake.topic}"
        return response

    def _report(self) -> None:
        intake = self._intake
        if time.monotonic() - intake.last_arrival > MAX_GAP_S:
            self._start(self._selector.finish())
        self._status.problems.note(
            "silence", ERROR, silence(self._node, intake.input.subscription, intake.last_arrival)
        )
        facts = {
            "stored_keyframes": self._stored,
            "unstored_keyframes": self._unstored,
            "merging_keyframes": self._unfinished(),
            "store_mb": round(self._size / 1e6, 1),
            "received_frames": intake.received,
            "malformed_frames": intake.malformed,
        }
        self._status.report("watching for a new view", facts)


def main() -> int:
    step_aside()
    cv2.setNumThreads(1)
    return run_node("keyframe_node", Keyframes)
