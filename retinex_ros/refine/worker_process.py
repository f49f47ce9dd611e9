"""The process in which refine_node's keyframes are refined.

In a session of its own it can be given the least share of the CPU, and if it runs out of memory, keyframes still
arrive and are stored. It is sent a line of JSON with the settings and then one with each keyframe's name, and answers
each with what went wrong, if anything.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from dataclasses import fields
from subprocess import PIPE

import cv2

from retinex_ros.errors import RetinexError, require
from retinex_ros.keyframes.store import Store
from retinex_ros.priority import lower_priority, use_idle_scheduling
from retinex_ros.refine.settings import RefineSettings


class WorkerProcess:
    def __init__(self, settings: RefineSettings, store: Store) -> None:
        values = {entry.name: getattr(settings, entry.name) for entry in fields(RefineSettings)}
        self._setup = [values, str(store.path)]
        self._process: subprocess.Popen[str] | None = None
        self._stopped = False

    def start(self) -> None:
        """Raises if the settings cannot be used here, as with a missing model or without torch."""
        if self._stopped:
            raise RetinexError("the node is stopping")
        command = [sys.executable, "-m", __name__]
        self._process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True)
        self._ask(self._setup)

    def refine(self, name: str) -> None:
        if self._process is None or self._process.poll() is not None:
            self.start()
        self._ask(name)

    def stop(self) -> None:
        self._stopped = True
        if self._process:
            self._process.kill()

    def _ask(self, request: object) -> None:
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        print(json.dumps(request), file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise RetinexError(f"the refining process died with status {process.wait()}; is there enough memory?")
        if problem := json.loads(answer):
            raise RetinexError(problem)


def relay_requests(requests: "queue.Queue[str]") -> None:
    """The input closes when the node dies, however it dies, and the work in hand must not outlive it."""
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)


def serve() -> None:
    lower_priority()
    use_idle_scheduling()
    # Libraries print too, and must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=relay_requests, args=(requests,), daemon=True).start()
    values, path = json.loads(requests.get())
    refiner = None
    while True:
        problem = ""
        try:
            if refiner is None:
                require("torch")
                from retinex_ros.refine.refiner import Refiner
                from retinex_ros.refine.stored import refine_stored

                refiner = Refiner(RefineSettings(**values))
                cv2.setNumThreads(refiner.settings.threads)
            else:
                refine_stored(refiner, Store(path), json.loads(requests.get()))
        except (RetinexError, OSError) as error:
            problem = str(error)
        print(json.dumps(problem), file=answers)
        if refiner is None:
            os._exit(1)


if __name__ == "__main__":
    serve()
