"""Keyframes on disk, a folder each. docs/formats.md specifies them.

A keyframe's folder is written atomically, and so is each file that is added to it later.
"""

import errno
import fcntl
import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.files import DRAFT, atomic_write, remove, write_atomically
from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import DIGEST_LENGTH, Keyframe, Origin
from retinex_ros.media.compressed import decode_payload
from retinex_ros.media.images import encode_image

FORMAT = 1
FORMAT_KEY = "retinex_ros.format"
ORIGINAL, UNMERGED, RECORD = "original.png", "unmerged.png", "keyframe.json"
REFINED, REFINEMENT = "refined.png", "refined.json"
NAME = re.compile(rf"[\w.]*-[0-9a-f]{{{DIGEST_LENGTH}}}")
# Seconds. An older draft is from a process that died, not from another camera's node that is still writing.
DRAFT_LIFETIME_S = 600
DEFAULT_KEYFRAME_STORE, DEFAULT_REFINED_STORE = "~/retinex_ros_keyframes", "~/retinex_ros_refined"


def as_record(contents: Mapping[str, object]) -> bytes:
    return (json.dumps({FORMAT_KEY: FORMAT, **contents}, indent=2) + "\n").encode()


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        found = record[FORMAT_KEY]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RetinexError(f"{path} is damaged: it is not a keyframe's record") from error
    if found != FORMAT:
        raise RetinexError(f"{path} has keyframe format {found}, and this release reads {FORMAT}: upgrade retinex_ros")
    return dict(record)


def described(origin: Origin) -> dict[str, object]:
    stamp = None if origin.stamp is None else dict(zip(("sec", "nanosec"), divmod(origin.stamp, 10**9), strict=True))
    return origin._asdict() | {"stamp": stamp}


def files_of(keyframe: Keyframe) -> dict[str, bytes]:
    images = {ORIGINAL: keyframe.original, UNMERGED: keyframe.unmerged}
    files = {name: encode_image(image, ".png") for name, image in images.items() if image is not None}
    return files | {RECORD: as_record(described(keyframe.origin))}


class Store:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser()

    def create(self) -> None:
        """Make the folder if it is new, and clear away the drafts that a power cut has left."""
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            raise RetinexError(f"{self.path} cannot be written to")
        for draft in self.path.glob(f"{DRAFT}*"):
            if time.time() - draft.stat().st_mtime > DRAFT_LIFETIME_S:
                remove(draft)

    @contextmanager
    def refining(self) -> Iterator[None]:
        """Keeps out any other refiner, until the block or the process ends."""
        self.create()
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise RetinexError(f"another process is refining into {self.path}: choose another folder") from error
            yield
        finally:
            os.close(descriptor)

    def names(self) -> list[str]:
        """Oldest first."""
        return sorted(filter(NAME.fullmatch, (path.name for path in self.path.iterdir()))) if self.path.is_dir() else []

    def size(self) -> int:
        """In bytes."""
        return sum(file.stat().st_size for name in self.names() for file in os.scandir(self.path / name))

    def holds(self, name: str, file: str = RECORD) -> bool:
        return (self.path / name / file).exists()

    def find(self, origin: Origin, unmerged: Frame) -> str | None:
        """The keyframe that was merged around this frame, if there is one."""
        names = (path.parent.name for path in self.path.glob(f"{origin.label}-*/{UNMERGED}"))
        return next((name for name in names if np.array_equal(self.image(name, UNMERGED), unmerged)), None)

    def add(self, keyframe: Keyframe, *, cap: int | None = None) -> str:
        """Return its name. Of a keyframe that is already here, only files that are missing are written."""
        name = keyframe.name
        if self.holds(name) and (keyframe.unmerged is None or self.holds(name, UNMERGED)):
            return name
        files = files_of(keyframe)
        if cap is not None and self.size() + sum(map(len, files.values())) > cap:
            raise RetinexError(f"{self.path} is at its cap of {cap / 1e6:g} MB")
        self.add_files(name, files)
        return name

    def add_files(self, name: str, files: Mapping[str, bytes]) -> None:
        folder = self.path / name
        if not folder.exists():
            try:
                with atomic_write(folder) as draft:
                    draft.mkdir()
                    for file, contents in files.items():
                        (draft / file).write_bytes(contents)
            except OSError as error:
                # The same keyframe may be arriving by another route at this moment.
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
        for file in (file for file in files if not self.holds(name, file)):
            write_atomically(folder / file, files[file])

    def copy_from(self, other: "Store", name: str) -> None:
        """Only a keyframe that reads whole is copied, since another program may still be writing it."""
        files = [file for file in (ORIGINAL, UNMERGED, RECORD) if other.holds(name, file)]
        if not self.holds(name) or not all(self.holds(name, file) for file in files):
            other.read(name)
            self.add_files(name, {file: (other.path / name / file).read_bytes() for file in files})

    def image(self, name: str, file: str) -> Frame:
        path = self.path / name / file
        try:
            image = decode_payload(path.read_bytes())
        except RetinexError as error:
            raise RetinexError(f"{path} is damaged: {error}") from error
        return image if image.shape[2] == 3 else image[..., 0]

    def origin(self, name: str) -> Origin:
        record = read_record(path := self.path / name / RECORD)
        try:
            stamp = record["stamp"] and int(record["stamp"]["sec"]) * 10**9 + int(record["stamp"]["nanosec"])
            return Origin(stamp, str(record["frame_id"]), str(record["source"]))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise RetinexError(f"{path} is damaged: it lacks a stamp, a frame_id or a source") from error

    def read(self, name: str) -> Keyframe:
        origin = self.origin(name)
        unmerged = self.image(name, UNMERGED) if self.holds(name, UNMERGED) else None
        keyframe = Keyframe(self.image(name, ORIGINAL), origin, unmerged)
        if keyframe.name[-DIGEST_LENGTH:] != name[-DIGEST_LENGTH:]:
            raise RetinexError(f"{self.path / name} is damaged: its picture or its record has changed")
        return keyframe

    def add_refinement(self, name: str, files: Mapping[str, bytes], record: Mapping[str, object]) -> None:
        """The record goes last, so a keyframe that has one is finished. Call it inside `refining`."""
        folder = self.path / name
        for leftover in [*folder.glob(f"{DRAFT}*"), folder / REFINEMENT]:
            remove(leftover)
        for file, contents in {**files, REFINEMENT: as_record(record)}.items():
            write_atomically(folder / file, contents)
