"""The thread that works through refine_node's backlog."""

import threading
from collections import deque
from collections.abc import Callable

from retinex_ros.errors import RetinexError
from retinex_ros.keyframes.store import Store
from retinex_ros.refine.backlog import Backlog, BacklogScan
from retinex_ros.refine.settings import RefineSettings
from retinex_ros.refine.worker_process import WorkerProcess

# Seconds between looks at the stores while there is nothing to do.
POLL_PERIOD_S = 0.5


class RefineWorker:
    def __init__(
        self, settings: RefineSettings, own: Store, other: Store | None, publish: Callable[[str], None]
    ) -> None:
        self._backlog = Backlog(own, other)
        self._process = WorkerProcess(settings, own)
        self._publish = publish
        self.refined = 0
        # What has ended the thread.
        self.error: Exception | None = None
        self._repeats: deque[str] = deque()
        self._woken, self._stopped = threading.Event(), False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def scan(self) -> BacklogScan:
        try:
            return self._backlog.scan()
        except OSError as error:
            return BacklogScan([], 0, [str(error)])

    def wake(self) -> None:
        self._woken.set()

    def republish(self, name: str) -> None:
        self._repeats.append(name)
        self.wake()

    def stop(self) -> None:
        self._stopped = True
        self._process.stop()
        self.wake()
        self._thread.join(POLL_PERIOD_S)

    def _work(self) -> None:
        try:
            self._process.start()
            while not self._stopped:
                self._woken.clear()
                if not self._step():
                    self._woken.wait(POLL_PERIOD_S)
        except Exception as error:
            self.error = error

    def _step(self) -> bool:
        """Return whether there was anything to do."""
        due = self.scan().due
        while self._repeats:
            self._attempt(self._repeats.popleft(), self._publish)
        # The stores are scanned again after each refinement, but not after each that turns out to be finished.
        return any(self._attempt(name, self._refine) for name in due) or bool(due)

    def _refine(self, name: str) -> bool:
        if wanted := self._backlog.take(name):
            self._process.refine(name)
            self.refined += 1
            self._publish(name)
        return wanted

    def _attempt(self, name: str, work: Callable[[str], object]) -> bool:
        try:
            return bool(work(name))
        except (RetinexError, OSError) as error:
            self._backlog.fail(name, f"{name}: {error}")
            return True
