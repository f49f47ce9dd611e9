"""Time enhance_node from outside, from a camera's publish to the result's arrival, beside an empty relay."""

import itertools
import os
import sys
import time
from argparse import ArgumentParser

from cv_bridge import CvBridge
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image

from retinex_ros.errors import RetinexError
from retinex_ros.evaluation.timing import FRAMES_PER_TURN, Timing
from retinex_ros.image import Frame
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.nodes.scripts import started
from retinex_ros.ros.cdr import stamp_seconds
from retinex_ros.ros.runner import Finished, run_node
from retinex_ros.ros.signals import stops_received
from retinex_ros.simulation.tunnel import NOISY, Tunnel
from retinex_ros.transport import loopback_variables

DOMAIN = 88
SIZES = ((640, 480), (1280, 720), (1920, 1080))
RATE, OVERLOAD = 30, 5
START_TIMEOUT_S, LAST_FRAME_TIMEOUT_S = 30.0, 0.25


class RoundTrip:
    """A camera on one side of a node, and a subscriber on the other."""

    def __init__(self, node: Node, executor: SingleThreadedExecutor, name: str) -> None:
        self._executor, self._latencies = executor, list[float]()
        self._camera = node.create_publisher(Image, f"{name}/camera/image_raw", 5)
        node.create_subscription(Image, f"{name}/enhanced/image", self._receive, 5)

    def _receive(self, image: Image) -> None:
        self._latencies.append(time.monotonic() - stamp_seconds(image.header))

    def _spin_until(self, moment: float) -> None:
        while True:
            self._executor.spin_once(timeout_sec=max(moment - time.monotonic(), 0))
            if stops_received:
                raise Finished
            if time.monotonic() >= moment:
                return

    def feed(self, images: list[Image], *, count: int, period: float) -> list[float]:
        """The latency of each frame that came back."""
        self._latencies, start = [], time.monotonic()
        for index, image in zip(range(count), itertools.cycle(images)):
            image.header.stamp = Time(nanoseconds=time.monotonic_ns()).to_msg()
            self._camera.publish(image)
            self._spin_until(start + (index + 1) * period)
        self.fed_rate = count / (time.monotonic() - start)
        self._spin_until(time.monotonic() + LAST_FRAME_TIMEOUT_S)
        return self._latencies

    def warm_up(self, images: list[Image]) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.feed(images, count=FRAMES_PER_TURN, period=1 / RATE):
            if time.monotonic() > deadline:
                raise RetinexError("no frames came through: check that DDS may use loopback and /dev/shm")


def time_paced(enhancer: Enhancer, frames: list[Frame], *, period: float) -> list[float]:
    """At a camera's pace too, since caches and clock speed fall off between frames."""
    durations = []
    for frame in itertools.islice(itertools.cycle(frames), FRAMES_PER_TURN):
        start = time.monotonic()
        enhancer.enhance(frame, stamp=start)
        durations.append(time.monotonic() - start)
        time.sleep(max(period - durations[-1], 0))
    return durations


def measure(node: Node, turns: int) -> None:
    executor, enhancer = SingleThreadedExecutor(), Enhancer()
    executor.add_node(node)
    relay, ours = (RoundTrip(node, executor, name) for name in ("relay", "node"))
    print(f"provider {enhancer.provider}; milliseconds, p50 / p99")
    for width, height in SIZES:
        frames = Tunnel(width=width, height=height, darkness=NOISY).there_and_back()
        images = [CvBridge().cv2_to_imgmsg(frame, "bgr8") for frame in frames]
        for round_trip in (relay, ours):
            round_trip.warm_up(images)
        # Slower than 30 Hz where frames would queue, which the second line measures.
        period = max(1 / RATE, 2e-3 * Timing.of(time_paced(enhancer, frames, period=0)).p50)
        seconds: dict[str, list[float]] = {"Enhancer": [], "relay": [], "node": []}
        for _ in range(turns):
            seconds["Enhancer"] += time_paced(enhancer, frames, period=period)
            seconds["relay"] += relay.feed(images, count=FRAMES_PER_TURN, period=period)
            seconds["node"] += ours.feed(images, count=FRAMES_PER_TURN, period=period)
        timings = {name: Timing.of(each) for name, each in seconds.items()}
        alone, empty, whole = timings.values()
        figures = ", ".join(f"{name} {each.p50:.1f} / {each.p99:.1f}" for name, each in timings.items())
        print(f"{width}x{height}: {figures}; the node adds {whole.p50 - alone.p50 - empty.p50:.1f}")
        for rate in (RATE, OVERLOAD * 1000 / alone.p50):
            count = round(turns * rate)
            latencies = ours.feed(images, count=count, period=1 / rate)
            timing = Timing.of(latencies)
            frame_time = 1000 * count / ours.fed_rate / len(latencies)
            dropped = f"fed at {ours.fed_rate:.0f} Hz: {count - len(latencies)} of {count} dropped"
            latency = f"latency {timing.p50:.1f} / {timing.p99:.1f}"
            print(f"  {dropped}, a frame every {frame_time:.1f}, {latency}", flush=True)
    raise Finished


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10, help=f"turns of {FRAMES_PER_TURN} frames (default 10)")
    arguments = parser.parse_args()
    os.environ.update(loopback_variables(DOMAIN))
    quiet = ("--log-level", "fatal")
    with started("relay", "-r", "__ns:=/relay"), started("enhance.node", "-r", "__ns:=/node", *quiet):
        return run_node("benchmark", lambda node: measure(node, max(arguments.turns, 1)))


if __name__ == "__main__":
    sys.exit(main())
