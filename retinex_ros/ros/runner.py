"""Running a node as a process."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from retinex_ros.errors import RetinexError, one_line
from retinex_ros.memory import keep_freed_frames
from retinex_ros.ros.parameters import report_unknown
from retinex_ros.ros.signals import catch_stop_signals, stop_signals, stops_received
from retinex_ros.transport import large_image_variables

# The longest that a stop signal waits while the node is idle, in seconds.
SIGNAL_POLL_S = 0.1


class Finished(Exception):  # noqa: N818 (it is no error)
    """Raised by a callback when the node has nothing left to do."""


def steady_timer(node: Node, seconds: float, callback: Callable[[], None]) -> Timer:
    """A timer that runs on while simulated time is paused or absent."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin(node: Node, build: Callable[[Node], object]) -> None:
    with ExitStack() as cleanup:
        if isinstance(built := build(node), AbstractContextManager):
            cleanup.enter_context(built)
        report_unknown(node)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        # spin_once's own timeout would make and destroy a timer for every message.
        steady_timer(node, SIGNAL_POLL_S, lambda: None)
        while not stops_received:
            executor.spin_once()


def run_node(name: str, build: Callable[[Node], object]) -> int:
    """Let `build` set a node up, spin until a stop signal or `Finished`, and return the exit status.

    If `build` returns a context manager, the node spins inside it.
    """
    # rclpy's own handlers close the context under whatever callback is running, which ends in a traceback.
    catch_stop_signals()
    keep_freed_frames()
    os.environ.update(large_image_variables(os.environ))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as a parameter file that does not parse
        print(f"{name}: {one_line(error)}", file=sys.stderr)
        return 1
    node, status = Node(name), 0
    try:
        spin(node, build)
    except Finished:
        pass
    except (RetinexError, OSError) as error:
        node.get_logger().fatal(str(error))
        status = 1
    finally:
        # Python drops its handlers as it exits, and a second Ctrl-C would then kill the process.
        for number in stop_signals():
            signal.signal(number, signal.SIG_IGN)
        node.destroy_node()
        rclpy.shutdown()
    if threading.active_count() > 1:  # A frame is still inside the model, and Python's own exit would abort there.
        os._exit(status)
    return status
