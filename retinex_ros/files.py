"""Writing a file or a folder so that it is either whole or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT = ".draft-"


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
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path, and move the draft, a file or a folder of files, to `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The end of the name is kept for its suffix, and no more, so that the longest legal name still fits.
    draft = path.with_name(f"{DRAFT}{os.urandom(4).hex()}-{path.name[-40:]}")
    try:
        yield draft
        for part in [*(draft.iterdir() if draft.is_dir() else ()), draft]:
            sync(part)
        draft.replace(path)
        sync(path.parent)
    finally:
        remove(draft)


def write_whole(path: Path, contents: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(contents)
