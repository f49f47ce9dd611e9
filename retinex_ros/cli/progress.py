"""Progress, and the faults that are passed over on the way."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from retinex_ros.errors import RetinexError

# Seconds. A short job shows no bar.
DELAY = 0.5
MAX_NAMED_FILES = 5


def progress(items: Iterable[Any] | None, total: int | None, unit: str, *, leave: bool = True) -> "tqdm[Any]":
    # Every refresh stays in a log file, so there they are rare.
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, total=total, unit=unit, delay=DELAY, mininterval=interval, leave=leave)


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def note_skipped(skipped: Sequence[Path]) -> None:
    if skipped:
        more = f" and {len(skipped) - MAX_NAMED_FILES} more" if len(skipped) > MAX_NAMED_FILES else ""
        say(f"skipping what is not a readable image: {', '.join(map(str, skipped[:MAX_NAMED_FILES]))}{more}")


class Faults:
    """Names each bad file or message as it is met, so that the rest can be finished."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, text: str) -> None:
        self.count += 1
        say(text)

    def check(self) -> None:
        if self.count:
            raise RetinexError(f"finished, except for the {self.count} named above")
