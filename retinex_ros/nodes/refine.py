"""refine_node: keyframes in, from a store or a topic; refined pictures out, into a store and onto a topic."""

from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass

import cv2
from rclpy.node import Node
from sensor_msgs.msg import Image

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.keyframes.keyframe import Keyframe
from retinex_ros.keyframes.store import DEFAULT_KEYFRAME_STORE, DEFAULT_REFINED_STORE, REFINED, REFINEMENT, Store
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.topics import KEYFRAMES
from retinex_ros.priority import lower_priority
from retinex_ros.refine.settings import RefineSettings
from retinex_ros.refine.worker import RefineWorker
from retinex_ros.ros.cdr import header_of, origin_of, write_image
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD_S, WARN, DiagnosticsPublisher
from retinex_ros.ros.image_subscriber import Arrival, ImageSubscriber
from retinex_ros.ros.lazy_publisher import LazyPublisher
from retinex_ros.ros.parameters import declare
from retinex_ros.ros.runner import run_node, steady_timer
from retinex_ros.ros.topics import resolve_topic

INPUT_DEPTH, OUTPUT_DEPTH = 100, 10
# Keyframes may wait in memory for room on the disk.
MAX_UNWRITTEN_BYTES = 256e6


@dataclass(frozen=True, kw_only=True)
class RefineNodeSettings(RefineSettings, DecoderSettings):
    input: str = setting(KEYFRAMES, "any Image topic, or a CompressedImage one ending in /compressed; empty for none")
    output: str = setting("refined/image", "the topic for refined pictures")
    keyframe_store: str = setting(DEFAULT_KEYFRAME_STORE, "a store to take keyframes from; empty for none")
    refined_store: str = setting(DEFAULT_REFINED_STORE, "the folder for originals, results and records")
    threads: int = setting(1, "CPU threads for the refinement", span=(1, 256))


class RefineNode:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._settings = settings = declare(node, RefineNodeSettings)
        source = settings.input and resolve_topic(node, settings.input)
        target = resolve_topic(node, settings.output)
        if source == target:
            raise RetinexError(f"{source} is both the input and the output, so the node would refine its own pictures")
        if not settings.refined_store:
            raise RetinexError("refined_store must name a folder")
        self._store = Store(settings.refined_store)
        self._other = Store(settings.keyframe_store) if settings.keyframe_store else None
        self._diagnostics = DiagnosticsPublisher(node, "refinement", hardware=source or settings.keyframe_store)
        self._unwritten: deque[Keyframe] = deque()
        self._lost = 0
        self._publisher = LazyPublisher(node, Image, settings.output, depth=OUTPUT_DEPTH)
        problems = self._diagnostics.problems
        self._input = None
        if source:
            self._input = ImageSubscriber(node, settings.input, settings, problems, self._receive, depth=INPUT_DEPTH)
        steady_timer(node, REPORT_PERIOD_S, self._report)
        sources = " and ".join(str(each) for each in (source, self._other and self._other.path) if each)
        self._ready = f"ready: {sources or 'its own backlog'} -> {target} and {self._store.path}"

    def __enter__(self) -> None:
        self._cleanup = ExitStack()
        self._cleanup.enter_context(self._store.refining())
        self._worker = RefineWorker(self._settings, self._store, self._other, self._publish)
        self._cleanup.callback(self._worker.stop)
        self._node.get_logger().info(self._ready)

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._write()
        if self._unwritten:
            raise RetinexError(f"{len(self._unwritten)} keyframes could never be written to {self._store.path}")

    def _receive(self, arrival: Arrival) -> None:
        assert self._input
        if not (decoded := self._input.decode(arrival)):
            return
        header, frame = decoded
        if sum(keyframe.original.nbytes for keyframe in self._unwritten) < MAX_UNWRITTEN_BYTES:
            self._unwritten.append(Keyframe(frame, origin_of(header, self._input.topic)))
        else:
            self._lost += 1
        self._write()

    def _write(self) -> None:
        try:
            while self._unwritten:
                name = self._store.add(self._unwritten[0])
                self._unwritten.popleft()
                # As from a looped bag: it is stored once, and answered each time.
                if self._store.holds(name, REFINEMENT):
                    self._worker.republish(name)
                self._worker.wake()
        except OSError as error:
            waiting = f"{len(self._unwritten)} wait in memory and {self._lost} are lost"
            self._diagnostics.problems.note("disk", ERROR, f"cannot store keyframes, so {waiting}: {error}")
        else:
            self._diagnostics.problems.clear("disk")

    def _publish(self, name: str) -> None:
        if self._publisher.has_subscribers:
            self._publisher.publish(write_image(self._store.image(name, REFINED), header_of(self._store.origin(name))))

    def _report(self) -> None:
        worker = self._worker
        problems = self._diagnostics.problems
        subscriber = self._input
        if worker.error:
            raise worker.error
        self._write()
        _, backlog, failures = worker.scan()
        problems.note("failed", ERROR, f"cannot refine {len(failures)} keyframes; {failures[0]}" if failures else "")
        # At the surface there is usually no store at the default place.
        named = self._other and self._settings.keyframe_store != DEFAULT_KEYFRAME_STORE and self._other.path
        problems.note("absent", WARN, f"there is no store at {named} yet" if named and not named.is_dir() else "")
        values = {
            "backlog": backlog,
            "refined_keyframes": worker.refined,
            "failing_keyframes": len(failures),
            "unwritten_keyframes": len(self._unwritten),
            "lost_keyframes": self._lost,
            "received_frames": subscriber.received if subscriber else 0,
            "malformed_frames": subscriber.malformed if subscriber else 0,
        }
        self._diagnostics.report(f"refining, with {backlog} to go" if backlog else "idle: nothing to refine", values)


def main() -> int:
    lower_priority()
    cv2.setNumThreads(1)
    return run_node("refine_node", RefineNode)
