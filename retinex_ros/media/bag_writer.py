"""Writing a bag that has another bag's topics, and some more.

A ROS 2 bag is written at version 8, the one that both Humble and Jazzy play.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from retinex_ros.errors import RetinexError, one_line, require
from retinex_ros.files import DRAFT, atomic_write, flushing, remove
from retinex_ros.media.bags import is_bag, is_ros1, message_types, reading, uri_safe_path

VERSION = 8
BAG_FILE = re.compile(r"metadata\.yaml|.*\.(db3|mcap)(\.zstd|-shm|-wal)?")
# SQLite's default of 4 kB makes 1,400 system calls for each pair of 720p frames.
PAGE_SIZE = 65536


class NewTopic(NamedTuple):
    name: str
    kind: str


def identity(connection: Any) -> tuple[str, str, str]:
    """A ROS 1 bag has a connection for each time that a publisher connected, and its writer refuses equal ones."""
    return connection.topic, connection.msgtype, repr((connection.digest, connection.ext))


class BagWriter:
    def __init__(self, writer: Any, path: Path, originals: list[Any], new_topics: list[NewTopic]) -> None:
        self._writer = writer
        self._path = path
        self.types = message_types(ros1=is_ros1(path))
        distinct = {identity(each): each for each in originals}
        copies = {key: self._add_like(original) for key, original in distinct.items()}
        self._copies = {each.id: copies[identity(each)] for each in originals}
        self._new = {topic: writer.add_connection(*topic, typestore=self.types) for topic in new_topics}

    def _add_like(self, original: Any) -> Any:
        topic, kind, definition = original.topic, original.msgtype, original.msgdef.data
        if is_ros1(self._path):
            options = {"msgdef": definition, "md5sum": original.digest, **original.ext._asdict()}
            return self._writer.add_connection(topic, kind, **options)
        digest = original.digest
        if not definition and kind in self.types.fielddefs:
            definition, digest = self.types.generate_msgdef(kind, ros_version=2)[0], ""
        elif not definition and self._path.suffix != ".mcap":
            # Humble records no definitions, so a robot's own types stay without one.
            self._writer.added_types.add(kind)
        digest = digest or (hash_of(kind, definition) if definition else "unknown")
        return self._writer.add_connection(topic, kind, msgdef=definition, rihs01=digest, **original.ext._asdict())

    def serialized(self, kind: str, message: Any) -> Any:
        return (self.types.serialize_ros1 if is_ros1(self._path) else self.types.serialize_cdr)(message, kind)

    def copy(self, original: Any, nanoseconds: int, data: bytes) -> None:
        self._writer.write(self._copies[original.id], nanoseconds, data)

    def add(self, topic: NewTopic, nanoseconds: int, data: bytes) -> None:
        self._writer.write(self._new[topic], nanoseconds, data)


def hash_of(kind: str, definition: str) -> str:
    """Humble's MCAP files have definitions but no hashes, and rosbags writes neither without the other."""
    typesys = require("rosbags.typesys")
    types = typesys.get_typestore(typesys.Stores.EMPTY)
    try:
        idl_parts = re.split(r"={80}\nIDL: .*\n", definition)[1:]
        for part in [*map(typesys.get_types_from_idl, idl_parts)] or [typesys.get_types_from_msg(definition, kind)]:
            types.register(part)
        return str(types.hash_rihs01(kind))
    except (typesys.TypesysError, KeyError):
        return "unknown"


def check_replaceable(target: Path) -> None:
    if target.is_dir() and (others := [path.name for path in target.iterdir() if not BAG_FILE.fullmatch(path.name)]):
        raise RetinexError(f"{target} holds {others[0]}, which is no part of a bag, so it cannot be replaced")
    if target.is_dir() and any(target.iterdir()) and not is_bag(target):
        raise RetinexError(f"{target} is a folder of recordings, not one bag, so it cannot be replaced")


@contextmanager
def staging(target: Path) -> Iterator[Path]:
    """A URI-safe path to write a bag at, in a hidden folder on the target's disk that goes with the block."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=DRAFT, dir=target.parent) as folder, uri_safe_path(Path(folder)) as safe_path:
        yield safe_path / (re.sub(r"[^\w-]", "_", target.stem) + (".bag" if is_ros1(target) else ""))


@contextmanager
def writing(target: Path, like: Path, new_topics: list[NewTopic]) -> Iterator[BagWriter]:
    """The bag appears once the block ends well: as one file if it is named .bag, .db3 or .mcap, or else as a folder."""
    with reading(like) as reader:
        originals = list(reader.connections)
        notes = {} if is_ros1(like) else reader.storage.metadata.custom or {}
    with staging(target) as path:
        if is_ros1(target):
            writer = require("rosbags.rosbag1").Writer(path)
        else:
            rosbag2 = require("rosbags.rosbag2")
            storage = rosbag2.StoragePlugin["MCAP" if target.suffix == ".mcap" else "SQLITE3"]
            writer = rosbag2.Writer(path, version=VERSION, storage_plugin=storage)
            writer.custom_data.update(notes)
        try:
            with writer, flushing(path.parent):
                if database := getattr(getattr(writer, "storage", None), "conn", None):
                    database.executescript(f"PRAGMA page_size = {PAGE_SIZE}; VACUUM")
                yield BagWriter(writer, target, originals, new_topics)
        except require("sqlite3").Error as error:
            raise RetinexError(f"{target} cannot be written: {error}") from error
        with atomic_write(target) as draft:
            (next(path.glob(f"*{target.suffix}")) if target.suffix in (".db3", ".mcap") else path).rename(draft)
            if target.is_dir() or draft.is_dir():
                remove(target)


@contextmanager
def in_format_of(target: Path, source: Path) -> Iterator[Path]:
    """The source, converted for as long as the block lasts if only one of the two is a ROS 1 bag."""
    if is_ros1(source) == is_ros1(target):
        yield source
        return
    converter, types = require("rosbags.convert"), message_types(ros1=is_ros1(target))
    with staging(target) as path, uri_safe_path(source) as safe_path:
        try:
            converter.convert(
                [safe_path], path, "sqlite3", VERSION, None, "file", message_types(), types, (), (), (), ()
            )
        except converter.ConverterError as error:
            raise RetinexError(f"{source} cannot be converted for the other ROS: {one_line(error)}") from error
        yield path
