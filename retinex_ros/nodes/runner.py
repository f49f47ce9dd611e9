"""Running a node as a process."""

import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from retinex_ros.errors import RetinexError, one_line

# The longest that a stop signal waits while the node is idle, in seconds.
SIGNAL_POLL = 0.1


class Finished(Exception):  # noqa: N818 (it is no error)
    """Raised by a callback when the node has nothing left to do."""


def run_node(name: str, build: Callable[[Node], object]) -> int:
    """Let `build` set a node up, spin until SIGINT, SIGTERM or `Finished`, and return the exit status."""
    # rclpy's own handlers close the context under whatever callback is running, which ends in a traceback.
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stops.append(received))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as a parameter file that does not parse
        print(f"{name}: {one_line(error)}", file=sys.stderr)
        return 1
    node, executor = Node(name), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        build(node)
        while not stops:
            executor.spin_once(timeout_sec=SIGNAL_POLL)
    except Finished:
        pass
    except (RetinexError, OSError) as error:
        node.get_logger().fatal(str(error))
        return 1
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0
