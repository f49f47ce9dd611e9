"""Leaving the CPU to the live node."""

import os
from contextlib import suppress
from pathlib import Path


def step_aside(niceness: int) -> None:
    """Call it before any thread starts, since only new threads inherit it."""
    os.nice(niceness)
    # Where Linux shares the CPU between sessions first, niceness counts only within one. A session's leader may lower
    # the session's own share; any other process would lower its whole terminal's.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(niceness))
