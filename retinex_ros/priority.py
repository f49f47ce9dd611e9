"""Leaving the CPU to the live node."""

import os
import time
from contextlib import suppress
from pathlib import Path

LOWEST_PRIORITY = 19


def lower_priority() -> None:
    """Call it before any thread starts, since only new threads inherit it."""
    os.nice(LOWEST_PRIORITY)
    # Where Linux shares the CPU between sessions first, niceness counts only within one. A session's leader may lower
    # the session's own share; any other process would lower its whole terminal's.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(LOWEST_PRIORITY))


def use_idle_scheduling() -> None:
    """Other work then takes the core back from the calling thread at once, not at the end of a time slice."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


class BatchedWakeups:
    """Makes a subscriber take its frames in batches.

    One that wakes for each frame does so at the very moment when the live node needs every core for the same frame.
    """

    SLEEP_S, MIN_PERIOD_S = 0.15, 0.18
    # A wait of this long for a frame shows that none was queued.
    CAUGHT_UP_S = 0.005

    def __init__(self) -> None:
        self._began = self._left = time.monotonic()

    def __enter__(self) -> None:
        now = time.monotonic()
        if now - self._left > self.CAUGHT_UP_S and now - self._began > self.MIN_PERIOD_S:
            self._began = now
            time.sleep(self.SLEEP_S)

    def __exit__(self, *_: object) -> None:
        self._left = time.monotonic()
