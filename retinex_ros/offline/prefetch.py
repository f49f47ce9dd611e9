"""Overlapping reading, inference and writing."""

import queue
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")
# Items that may wait between two stages. Memory stays flat because a full queue holds up the stage before it.
DEPTH = 3


@contextmanager
def prefetch(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Iterate in a thread of its own, which has ended when the block has. Its error is raised to the consumer."""
    waiting: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(DEPTH)
    stopped, end = threading.Event(), object()

    def produce() -> None:
        try:
            for item in items:
                waiting.put((item, None))
                if stopped.is_set():
                    break
            # What it has open belongs to this thread.
            if isinstance(items, Generator):
                items.close()
            waiting.put((end, None))
        except BaseException as error:
            waiting.put((end, error))

    def consume() -> Iterator[Item]:
        while (entry := waiting.get())[0] is not end:
            yield entry[0]
        if entry[1]:
            raise entry[1]

    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    try:
        yield consume()
    finally:
        stopped.set()
        while thread.is_alive():
            if not waiting.empty():
                waiting.get()
            thread.join(0.005)
