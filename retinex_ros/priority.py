"""Leaving the CPU to the live node."""

import os
import time
from contextlib import suppress
from pathlib import Path

LOWEST_PRIORITY = 19


def step_aside() -> None:
    """Call it before any thread starts, since only new threads inherit it."""
    os.nice(LOWEST_PRIORITY)
    # Where Linux shares the CPU between sessions first, niceness counts only within one. A session's leader may lower
    # the session's own share; any other process would lower its whole terminal's.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(LOWEST_PRIORITY))


def take_only_idle_time() -> None:
    """Other work then takes the core back from the calling thread at once, not at the end of a time slice."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


class Rests:
    """Makes a subscriber take its frames in bunches.

    One that wakes for each frame does so at the very moment when the live node needs every core for the same frame.
    """

    # Seconds: of a rest, from one to the next at least, and of waiting that shows that no frame was queued.
    LENGTH, PERIOD, CAUGHT_UP = 0.15, 0.18, 0.005

    def __init__(self) -> None:
        self._began = self._left = time.monotonic()

    def __enter__(self) -> None:
        now = time.monotonic()
        if now - self._left > self.CAUGHT_UP and now - self._began > self.PERIOD:
            self._began = now
            time.sleep(self.LENGTH)

    def __exit__(self, *_: object) -> None:
        self._left = time.monotonic()
