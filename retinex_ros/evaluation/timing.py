"""Time from uint8 frame to uint8 frame."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from retinex_ros.image import Frame

WARM_UP_FRAMES = 3
# Enhancers take turns, so that a change in the machine's load falls on all alike.
FRAMES_PER_TURN = 20


@dataclass(frozen=True)
class Timing:
    """Milliseconds."""

    p50: float
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Timing":
        return cls(*(1000 * np.percentile(seconds, (50, 99))).tolist())


def time_in_turn(enhancers: Sequence[Callable[[Frame], Frame]], frames: Sequence[Frame], *, count: int) -> list[Timing]:
    """Time `count` calls of each enhancer, cycling through `frames`."""
    durations: list[list[float]] = [[] for _ in enhancers]
    for enhance in enhancers:
        for _ in range(WARM_UP_FRAMES):
            enhance(frames[0])
    for first in range(0, count, FRAMES_PER_TURN):
        for enhance, seconds in zip(enhancers, durations, strict=True):
            for index in range(first, min(first + FRAMES_PER_TURN, count)):
                start = time.perf_counter()
                enhance(frames[index % len(frames)])
                seconds.append(time.perf_counter() - start)
    return [Timing.of(seconds) for seconds in durations]
