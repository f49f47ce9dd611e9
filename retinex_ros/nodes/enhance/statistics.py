"""enhance_node's counts of frames, and its rates and latency."""

import time
from collections import deque

from retinex_ros.evaluation.timing import Timing

TIMING_WINDOW_S = 5.0
MAX_TIMINGS = 1000


class Statistics:
    def __init__(self) -> None:
        # One thread writes to each count.
        self.published = self.dropped = self.failed = 0
        self._timings: deque[tuple[float, float, float]] = deque(maxlen=MAX_TIMINGS)
        self._last_report = time.monotonic()
        self._reported_in = self._reported_out = 0

    def count_published(self, *, latency: float, publishing: float) -> None:
        self.published += 1
        self._timings.append((time.monotonic(), latency, publishing))

    def report(self, *, received: int, malformed: int) -> dict[str, object]:
        """The rates are since the last call."""
        now = time.monotonic()
        published = self.published
        rate_in = (received - self._reported_in) / (now - self._last_report)
        rate_out = (published - self._reported_out) / (now - self._last_report)
        self._last_report = now
        self._reported_in, self._reported_out = received, published
        recent = [timing for timing in self._timings.copy() if now - timing[0] < TIMING_WINDOW_S] or [(now, 0, 0)]
        _, latencies, publish_times = zip(*recent, strict=True)
        latency = Timing.of(latencies)
        return {
            "rate_in_hz": round(rate_in, 1),
            "rate_out_hz": round(rate_out, 1),
            "latency_p50_ms": round(latency.p50, 1),
            "latency_p99_ms": round(latency.p99, 1),
            "publish_p99_ms": round(Timing.of(publish_times).p99, 1),
            "received_frames": received,
            "dropped_frames": self.dropped,
            "malformed_frames": malformed,
            "failed_frames": self.failed,
        }
