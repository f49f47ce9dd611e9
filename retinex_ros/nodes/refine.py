"""refine_node: keyframes in, from a store or a topic; refined pictures out, into a store and onto a topic."""

from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass

import cv2
from rclpy.node import Node
from sensor_msgs.msg import Image

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.store import DEFAULT_KEYFRAME_STORE, DEFAULT_REFINED_STORE, REFINED, REFINEMENT, Store
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.topics import KEYFRAMES
from retinex_ros.priority import step_aside
from retinex_ros.refine.settings import RefineSettings
from retinex_ros.refine.worker import Refinery
from retinex_ros.ros.cdr import write_image
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD, WARN, Status
from retinex_ros.ros.image_subscriber import Intake, header_of
from retinex_ros.ros.lazy_publisher import Outlet
from retinex_ros.ros.parameters import declare
from retinex_ros.ros.runner import every, run_node
from retinex_ros.ros.topics import resolve_topic

INPUT_DEPTH, OUTPUT_DEPTH = 100, 10
# Bytes of keyframes that may wait in memory for room on the disk.
MOST_UNWRITTEN = 256e6


@dataclass(frozen=True, kw_only=True)
class RefineNodeSettings(RefineSettings, DecoderSettings):
    input: str = setting(KEYFRAMES, "any Image topic, or a CompressedImage one ending in /compressed; empty for none")
    output: str = setting("refined/image", "the topic for refined pictures")
    keyframe_store: str = setting(DEFAULT_KEYFRAME_STORE, "a store to take keyframes from; empty for none")
    refined_store: str = setting(DEFAULT_REFINED_STORE, "the folder for originals, results and records")
    threads: int = setting(1, "CPU threads for the refinement", span=(1, 256))


class Refine:
    def __init__(self, node: Node) -> None:
        self._node, self._settings = node, declare(node, RefineNodeSettings)
        settings = self._settings
        source, target = settings.input and resolve_topic(node, settings.input), resolve_topic(node, settings.output)
        if source == target:
            raise RetinexError(f"{source} is both the input and the output, so the node would refine its own pictures")
        if not settings.refined_store:
            raise RetinexError("refined_store must name a folder")
        self._store = Store(settings.refined_store)
        self._other = Store(settings.keyframe_store) if settings.keyframe_store else None
        self._status = Status(node, "refinement", hardware=source or settings.keyframe_store)
        self._unwritten: deque[Keyframe] = deque()
        self._lost = 0
        self._outlet = Outlet(node, Image, settings.output, depth=OUTPUT_DEPTH)
        problems = self._status.problems
        self._intake = (
            Intake(node, settings.input, settings, problems, self._receive, depth=INPUT_DEPTH) if source else None
        )
        every(node, REPORT_PERIOD, self._report)
        sources = " and ".join(str(each) for each in (source, self._other and self._other.path) if each)
        self._ready = f"ready: {sources or 'its own backlog'} -> {target} and {self._store.path}"

    def __enter__(self) -> None:
        self._cleanup = ExitStack()
        self._cleanup.enter_context(self._store.refining())
        self._refinery = Refinery(self._settings, self._store, self._other, self._show)
        self._cleanup.callback(self._refinery.stop)
        self._node.get_logger().info(self._ready)

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._write()
        if self._unwritten:
            raise RetinexError(f"{len(self._unwritten)} keyframes could never be written to {self._store.path}")

    def _receive(self, frame: Frame, origin: Origin) -> None:
        if sum(keyframe.original.nbytes for keyframe in self._unwritten) < MOST_UNWRITTEN:
            self._unwritten.append(Keyframe(frame, origin))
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
                    self._refinery.show_again(name)
                self._refinery.wake()
        except OSError as error:
            waiting = f"{len(self._unwritten)} wait in memory and {self._lost} are lost"
            self._status.problems.note("disk", ERROR, f"cannot store keyframes, so {waiting}: {error}")
        else:
            self._status.problems.clear("disk")

    def _show(self, name: str) -> None:
        if self._outlet.watched:
            self._outlet.publish(write_image(self._store.image(name, REFINED), header_of(self._store.origin(name))))

    def _report(self) -> None:
        refinery, problems, intake = self._refinery, self._status.problems, self._intake
        if refinery.error:
            raise refinery.error
        self._write()
        _, backlog, failures = refinery.survey()
        problems.note("failed", ERROR, f"cannot refine {len(failures)} keyframes; {failures[0]}" if failures else "")
        # At the surface there is usually no store at the default place.
        named = self._other and self._settings.keyframe_store != DEFAULT_KEYFRAME_STORE and self._other.path
        problems.note("absent", WARN, f"there is no store at {named} yet" if named and not named.is_dir() else "")
        facts = {
            "backlog": backlog,
            "refined_keyframes": refinery.refined,
            "failing_keyframes": len(failures),
            "unwritten_keyframes": len(self._unwritten),
            "lost_keyframes": self._lost,
            "received_frames": intake.received if intake else 0,
            "malformed_frames": intake.malformed if intake else 0,
        }
        self._status.report(f"refining, with {backlog} to go" if backlog else "idle: nothing to refine", facts)


def main() -> int:
    step_aside()
    cv2.setNumThreads(1)
    return run_node("refine_node", Refine)
