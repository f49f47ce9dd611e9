"""enhance_node's status: its counts of frames, and its rates and latency."""

import time
from collections import Counter, deque
from collections.abc import Mapping

from rclpy.node import Node

from retinex_ros.evaluation.timing import Timing
from retinex_ros.ros.diagnostics import Status

# Seconds, and frames.
TIMING_WINDOW, MOST_TIMINGS = 5.0, 1000


class Health(Status):
    def __init__(self, node: Node, *, camera: str) -> None:
        super().__init__(node, "stream", hardware=camera)
        # Frames: "received", "published", "dropped", "malformed" and "failed". One thread writes to each count.
        self.counts = Counter[str]()
        self._timings: deque[tuple[float, float, float]] = deque(maxlen=MOST_TIMINGS)
        self._reported, self._reported_counts = time.monotonic(), Counter[str]()

    def published(self, *, latency: float, publishing: float) -> None:
        self.counts["published"] += 1
        self._timings.append((time.monotonic(), latency, publishing))

    def report(self, summary: str, facts: Mapping[str, object]) -> None:
        super().report(summary, {**self._figures(), **facts})

    def _figures(self) -> dict[str, object]:
        now, counts = time.monotonic(), Counter(dict(self.counts))
        new, seconds = counts - self._reported_counts, now - self._reported
        self._reported, self._reported_counts = now, counts
        recent = [timing for timing in self._timings.copy() if now - timing[0] < TIMING_WINDOW] or [(now, 0, 0)]
        latency, publishing = (Timing.of([timing[part] for timing in recent]) for part in (1, 2))
        return {
            "rate_in_hz": round(new["received"] / seconds, 1),
            "rate_out_hz": round(new["published"] / seconds, 1),
            "latency_p50_ms": round(latency.p50, 1),
            "latency_p99_ms": round(latency.p99, 1),
            "publish_p99_ms": round(publishing.p99, 1),
            **{f"{name}_frames": counts[name] for name in ("received", "dropped", "malformed", "failed")},
        }
