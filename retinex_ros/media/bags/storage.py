"""What every kind of storage file gives."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

from retinex_ros.errors import one_line

CDR, ROS1 = "cdr", "ros1"
CUT_SHORT = "it was cut short"
# A file system may leave zeros where the data had not reached the disk, a sector or more of them.
SECTOR, BLOCK = 512, 2**16


class Channel(NamedTuple):
    topic: str
    # In ROS 2's form, such as sensor_msgs/msg/Image.
    kind: str
    serialization: str = CDR
    definition: bytes = b""
    definition_format: str = ""
    digest: str = ""
    # rosbag2's YAML.
    qos: str = ""
    # ROS 1's.
    caller: str | None = None
    latching: int | None = None


# The channel, the time of recording in nanoseconds, and the bytes.
Message = tuple[Channel, int, bytes]


class Storage(Protocol):
    """One file. It holds nothing open between calls, so any thread may read it."""

    counts: Counter[Channel]
    # Why some of what was recorded is not in `counts`; empty if all of it is.
    damage: str

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...


class RecordFile(ABC):
    """Records, and then an index, which a recorder writes last. Without one, they are read in turn up to any damage."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.counts: Counter[Channel] = Counter()
        self.damage = ""
        self._channels: dict[int, Channel] = {}
        self._indexed = self._read_index()
        if not self._indexed:
            try:
                self.counts.update(channel for channel, _, _ in self._scan())
            except Exception as error:  # Damage surfaces as the error of whichever codec meets it.
                self.damage = one_line(error)
            self.counts.update(dict.fromkeys(self._channels.values(), 0))

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        return self._by_index(topics) if self._indexed else (each for each in self._scan() if each[0].topic in topics)

    @abstractmethod
    def _read_index(self) -> bool:
        """Fill in the channels and their counts, if it tells of every message."""

    @abstractmethod
    def _by_index(self, topics: Collection[str]) -> Iterator[Message]: ...

    @abstractmethod
    def _scan(self) -> Iterator[Message]: ...


def ros2_name(kind: str) -> str:
    return kind.replace("/", "/msg/") if kind.count("/") == 1 else kind


def text(label: Any) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label or "")


class CutFile:
    """Reads no further than the file was written, however much a damaged length asks for."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = written = os.fstat(file.fileno()).st_size
        while written:
            start = max(written - BLOCK, 0)
            written = start + len(os.pread(file.fileno(), written - start, start).rstrip(b"\0"))
            if written > start:
                break
        self._written = written if self.size - written >= SECTOR else self.size

    def read(self, length: int) -> bytes:
        start = self.file.tell()
        # Zeros that fill a record exactly are its own, as a black frame's are.
        end = self.size if start + length == self.size else min(start + length, self._written)
        return self.file.read(max(end - start, 0))


def exactly(source: Any, length: int) -> bytes:
    if len(data := source.read(length)) < length:
        raise EOFError(CUT_SHORT)
    return bytes(data)
