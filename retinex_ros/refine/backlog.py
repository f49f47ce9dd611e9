"""What is left to refine. The stores themselves are the list, so nothing is forgotten when a process dies."""

import time
from operator import itemgetter
from typing import NamedTuple

from retinex_ros.keyframes.store import REFINEMENT, Store

# Seconds before a keyframe that failed is tried again: the disk may have room by then, or a copy may have finished.
RETRY_DELAY_S = 10.0


class BacklogScan(NamedTuple):
    # Oldest first, and last those that failed long enough ago.
    due: list[str]
    waiting: int
    failures: list[str]


class Backlog:
    """The unrefined keyframes of `own`, and those of `other` that have not been taken over. Any thread may scan."""

    def __init__(self, own: Store, other: Store | None) -> None:
        self._own, self._other = own, other
        self._finished: set[str] = set()
        self._taken: set[str] = set()
        self._failures: dict[str, tuple[float, str]] = {}

    def scan(self) -> BacklogScan:
        offered = set(self._other.names() if self._other else ()) - self._taken
        own = set(self._own.names()) - self._finished
        self._finished = self._finished | {name for name in own if self._own.holds(name, REFINEMENT)}
        waiting, now = sorted((own - self._finished) | offered), time.monotonic()
        failures = {name: failure for name in waiting if (failure := self._failures.get(name))}
        oldest_first = sorted(failures.items(), key=itemgetter(1))
        retries = [name for name, (when, _) in oldest_first if now - when > RETRY_DELAY_S]
        fresh = [name for name in waiting if name not in failures]
        return BacklogScan(fresh + retries, len(waiting), [reason for _, reason in failures.values()])

    def take(self, name: str) -> bool:
        """Bring a keyframe into the own store, and return whether it still has to be refined."""
        if self._other and (self._other.path / name).exists():
            self._own.copy_from(self._other, name)
            self._taken.add(name)
        return not self._own.holds(name, REFINEMENT)

    def fail(self, name: str, reason: str) -> None:
        self._failures[name] = (time.monotonic(), reason)
