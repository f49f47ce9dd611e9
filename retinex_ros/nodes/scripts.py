"""The nodes' console scripts. They import little, so that a stop signal is caught from the first moment."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module

from retinex_ros.ros.signals import catch_stop_signals


def run_script(module: str) -> int:
    catch_stop_signals()
    return int(import_module(f"retinex_ros.nodes.{module}").main())


enhance_node = partial(run_script, "enhance.node")
keyframe_node = partial(run_script, "keyframe")
refine_node = partial(run_script, "refine")
camera_node = partial(run_script, "camera.node")


@contextmanager
def started(module: str, *ros_arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """A node in a process of its own, for as long as the block lasts."""
    script = f"from {__name__} import run_script; raise SystemExit(run_script({module!r}))"
    with subprocess.Popen([sys.executable, "-c", script, "--ros-args", *ros_arguments]) as process:
        try:
            yield process
        finally:
            process.terminate()
