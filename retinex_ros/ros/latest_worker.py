"""A thread that always works on the newest item, so that no lag can build up."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
# How long a stop waits for the item in hand.
STOP_TIMEOUT_S = 0.5


class LatestWorker(Generic[Item]):
    def __init__(self, handle: Callable[[Item], None]) -> None:
        self._handle = handle
        self._changed = threading.Condition()
        self._waiting: list[Item] = []
        self._stopped = False
        self._error: Exception | None = None
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, item: Item) -> bool:
        """Return whether it took the place of an item that was never handled."""
        with self._changed:
            displaced = self._waiting
            self._waiting = [item]
            self._changed.notify()
        return bool(displaced)

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting and self._busy_since is None, seconds)

    def check(self) -> float:
        """Raise what has killed the thread, or return the seconds that it has spent on the item in hand."""
        if self._error:
            raise self._error
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join(STOP_TIMEOUT_S)

    def _work(self) -> None:
        try:
            while True:
                with self._changed:
                    self._busy_since = None
                    self._changed.notify()
                    self._changed.wait_for(lambda: self._waiting or self._stopped)
                    if self._stopped:
                        return
                    item = self._waiting.pop()
                    self._busy_since = time.monotonic()
                self._handle(item)
        except Exception as error:
            self._error = error
