"""A node's problems and figures, for /diagnostics and the log."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from retinex_ros.ros.lazy_publisher import Outlet

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# Seconds. A problem that has passed stays this long, so that at least one report shows it.
REPORT_PERIOD, LINGER, LOG_REPEAT = 1.0, 1.5, 30.0


class Problems:
    """The state of each kind of problem. Any thread may raise or clear one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._latest: dict[str, tuple[bytes, str, float]] = {}
        self._standing: set[str] = set()
        self._logged: dict[str, float] = {}

    def note(self, kind: str, level: bytes, text: str) -> None:
        """An empty text says that the problem has passed."""
        if not text:
            self.clear(kind)
            return
        now = time.monotonic()
        self._latest[kind] = (level, text, now)
        self._standing.add(kind)
        # Texts that differ only in a number or a quoted label are one complaint.
        gist = re.sub(r"""\d+|'.*'|".*\"""", "", text)
        if now - self._logged.get(gist, -math.inf) < LOG_REPEAT:
            return
        self._logged[gist] = now
        if level == ERROR:  # rclpy allows one severity for each line of source
            self._logger.error(text)
        else:
            self._logger.warning(text)

    def clear(self, kind: str) -> None:
        self._standing.discard(kind)

    def current(self) -> list[tuple[bytes, str]]:
        """The worst first."""
        now = time.monotonic()
        shown = [
            (level, text)
            for kind, (level, text, noted) in self._latest.copy().items()
            if kind in self._standing or now - noted < LINGER
        ]
        return sorted(shown, reverse=True)


class Status:
    def __init__(self, node: Node, part: str, *, hardware: str) -> None:
        self.problems = Problems(node.get_logger())
        self._clock, self._outlet = node.get_clock(), Outlet(node, DiagnosticArray, "/diagnostics")
        self._name, self._hardware = f"{node.get_fully_qualified_name()}: {part}", hardware

    def report(self, summary: str, facts: Mapping[str, object]) -> None:
        """`summary` stands while there is no problem."""
        values = [KeyValue(key=key, value=str(value)) for key, value in facts.items()]
        levels, texts = zip(*(self.problems.current() or [(OK, summary)]), strict=True)
        status = DiagnosticStatus(
            level=levels[0], name=self._name, message="; ".join(texts), hardware_id=self._hardware, values=values
        )
        self._outlet.publish(DiagnosticArray(header=Header(stamp=self._clock.now().to_msg()), status=[status]))
