"""A node's problems and figures, for /diagnostics and the log."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from retinex_ros.ros.lazy_publisher import LazyPublisher

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# A problem that has passed lingers, so that at least one report shows it.
REPORT_PERIOD_S, LINGER_S, LOG_REPEAT_S = 1.0, 1.5, 30.0


class Problems:
    """The state of each kind of problem. Any thread may raise or clear one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._latest: dict[str, tuple[bytes, str, float]] = {}
        self._active: set[str] = set()
        self._logged: dict[str, float] = {}

    def note(self, kind: str, level: bytes, text: str) -> None:
        """An empty text says that the problem has passed."""
        if not text:
            self.clear(kind)
            return
        now = time.monotonic()
        self._latest[kind] = (level, text, now)
        self._active.add(kind)
        # Texts that differ only in a number or a quoted label are one complaint.
        pattern = re.sub(r"""\d+|'.*'|".*\"""", "", text)
        if now - self._logged.get(pattern, -math.inf) < LOG_REPEAT_S:
            return
        self._logged[pattern] = now
        if level == ERROR:  # rclpy allows one severity for each line of source
            self._logger.error(text)
        else:
            self._logger.warning(text)

    def clear(self, kind: str) -> None:
        self._active.discard(kind)

    def current(self) -> list[tuple[bytes, str]]:
        """The worst first."""
        now = time.monotonic()
        shown = [
            (level, text)
            for kind, (level, text, noted) in self._latest.copy().items()
            if kind in self._active or now - noted < LINGER_S
        ]
        return sorted(shown, reverse=True)


class DiagnosticsPublisher:
    def __init__(self, node: Node, part: str, *, hardware: str) -> None:
        self.problems = Problems(node.get_logger())
        self._clock = node.get_clock()
        self._publisher = LazyPublisher(node, DiagnosticArray, "/diagnostics")
        self._name = f"{node.get_fully_qualified_name()}: {part}"
        self._hardware = hardware

    def report(self, summary: str, values: Mapping[str, object]) -> None:
        """`summary` stands while there is no problem."""
        levels, texts = zip(*(self.problems.current() or [(OK, summary)]), strict=True)
        message = "; ".join(texts)
        status = DiagnosticStatus(level=levels[0], name=self._name, message=message, hardware_id=self._hardware)
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        self._publisher.publish(DiagnosticArray(header=Header(stamp=self._clock.now().to_msg()), status=[status]))
