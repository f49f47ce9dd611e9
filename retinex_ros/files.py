"""Atomic writes: a file or a folder is either complete or untouched, even after a power cut."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

DRAFT = ".draft-"
# Seconds.
FLUSH_PERIOD = 0.2


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a draft's path, and move the draft, a file or a folder, to `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The end of the name is kept for its suffix, and no more, so that the longest legal name still fits.
    draft = path.with_name(f"{DRAFT}{os.urandom(4).hex()}-{path.name[-40:]}")
    try:
        yield draft
        for part in [*(draft.rglob("*") if draft.is_dir() else ()), draft]:
            sync(part)
        draft.replace(path)
        sync(path.parent)
    finally:
        remove(draft)


@contextmanager
def atomic_merge(folder: Path) -> Iterator[Path]:
    """Yield a draft folder whose files move to `folder` if the block ends well, beside any that are there."""
    if not folder.exists():
        with atomic_write(folder) as draft:
            draft.mkdir()
            yield draft
        return
    with TemporaryDirectory(prefix=DRAFT, dir=folder) as name:
        yield Path(name)
        for path in [path for path in Path(name).rglob("*") if path.is_file()]:
            with atomic_write(folder / path.relative_to(name)) as draft:
                path.rename(draft)


@contextmanager
def flushing(folder: Path) -> Iterator[None]:
    """Send a folder's growing files to the disk as they are written, and let the system reuse their memory.

    Otherwise each gigabyte takes fresh memory, which is slow to fault in, and all of it is waited for at the end.
    """
    finished = threading.Event()

    def flush() -> None:
        while not finished.wait(FLUSH_PERIOD):
            for path in filter(Path.is_file, folder.rglob("*")):
                # A journal may have gone by now.
                with suppress(FileNotFoundError), path.open("rb") as file:
                    os.fsync(file)
                    if sys.platform == "linux":
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(flush)
        try:
            yield
        finally:
            finished.set()
        # A failed write is reported only once, so it must not be lost here.
        job.result()


def write_atomically(path: Path, contents: bytes) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(contents)
