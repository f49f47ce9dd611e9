"""`make demo`: runs camera_node and enhance_node as processes, and measures them from a third."""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import deque
from pathlib import Path

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from retinex_ros.errors import RetinexError
from retinex_ros.evaluation.timing import Timing
from retinex_ros.image import Frame
from retinex_ros.media.decoder import Decoder
from retinex_ros.media.images import write_image
from retinex_ros.nodes.camera.node import CameraSettings
from retinex_ros.nodes.enhance.settings import EnhanceSettings
from retinex_ros.nodes.scripts import started
from retinex_ros.ros.cdr import stamp_seconds
from retinex_ros.ros.runner import Finished, run_node
from retinex_ros.simulation.tunnel import NOISY
from retinex_ros.transport import DEMO_DOMAIN, loopback_variables

START_TIMEOUT_S = 30.0
# Seconds left out at each end: first the nodes find each other, and last some frames are still on their way.
MARGIN = 0.5
QUEUE, WARM_UP_FRAMES = 30, 15


def captioned(frame: Frame, caption: str) -> Frame:
    frame = frame.copy()
    for colour, thickness in (((0, 0, 0), 4), ((255, 255, 255), 2)):
        cv2.putText(frame, caption, (14, 32), cv2.FONT_HERSHEY_SIMPLEX, 0.8, colour, thickness, cv2.LINE_AA)
    return frame


class Watcher:
    def __init__(self, node: Node, processes: list[subprocess.Popen[bytes]], seconds: float, picture: Path) -> None:
        self._processes, self._seconds, self._picture = processes, seconds, picture
        self._deadline = time.monotonic() + START_TIMEOUT_S + seconds
        self._sent: list[float] = []
        self._latencies: dict[float, float] = {}
        self._recent: deque[Image] = deque(maxlen=QUEUE)
        self._pair: tuple[Image, Image] | None = None
        node.create_subscription(Image, CameraSettings.output, self._on_camera, QUEUE)
        node.create_subscription(Image, EnhanceSettings.output, self._on_enhanced, QUEUE)
        node.create_timer(0.2, self._check)

    def _on_camera(self, image: Image) -> None:
        self._sent.append(stamp_seconds(image.header))
        self._recent.append(image)

    def _on_enhanced(self, image: Image) -> None:
        self._latencies[stamp_seconds(image.header)] = time.time() - stamp_seconds(image.header)
        # The first pictures have few frames behind them, and so more noise.
        if self._pair is None and len(self._latencies) > WARM_UP_FRAMES:
            self._pair = next(((raw, image) for raw in self._recent if raw.header == image.header), None)

    def _check(self) -> None:
        if any(process.poll() is not None for process in self._processes):
            raise RetinexError("a node has exited; its reason is above")
        if self._pair and self._sent[-1] > stamp_seconds(self._pair[0].header) + self._seconds + 2 * MARGIN:
            self._report(*self._pair)
            raise Finished
        if time.monotonic() > self._deadline:
            raise RetinexError("no frames came through: check that DDS may use the loopback interface and /dev/shm")

    def _report(self, before: Image, after: Image) -> None:
        start = stamp_seconds(before.header) + MARGIN
        sent = [stamp for stamp in self._sent if start <= stamp < start + self._seconds]
        latencies = [self._latencies[stamp] for stamp in sent if stamp in self._latencies]
        if not latencies:
            raise RetinexError("the enhanced frames stopped")
        raw, enhanced = (Decoder().decode(image) for image in (before, after))
        amplified = cv2.convertScaleAbs(raw, alpha=enhanced.mean() / raw.mean())
        views = {"camera": raw, "only amplified": amplified, "enhanced": enhanced}
        write_image(self._picture, np.hstack([captioned(view, caption) for caption, view in views.items()]))
        timing = Timing.of(latencies)
        print(f"camera    {len(sent) / self._seconds:.1f} Hz, {before.width}x{before.height}")
        print(f"enhanced  {len(latencies) / self._seconds:.1f} Hz, {len(sent) - len(latencies)} of {len(sent)} dropped")
        print(f"latency   p50 {timing.p50:.1f} ms, p99 {timing.p99:.1f} ms, from the camera's stamp to a subscriber")
        print(f"picture   {self._picture}")


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--picture", type=Path, default=Path("demo.png"))
    arguments = parser.parse_args()
    os.environ.update(loopback_variables(DEMO_DOMAIN))
    with started("enhance.node") as enhance, started("camera.node", "-p", f"darkness:={NOISY}") as camera:
        return run_node("demo", lambda node: Watcher(node, [enhance, camera], arguments.seconds, arguments.picture))


if __name__ == "__main__":
    sys.exit(main())
