"""The formats that a bag is written in. Each gives a function that adds a channel, and returns what writes to it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from retinex_ros.errors import RetinexError, require
from retinex_ros.media.bags.conversion import own_types, qos_of
from retinex_ros.media.bags.storage import Channel, text

# The one that both Humble and Jazzy play.
VERSION = 8
# SQLite's default of 4 kB makes 1,400 system calls for each pair of 720p frames.
PAGE_SIZE = 65536

Write = Callable[[int, bytes], None]
AddChannel = Callable[[Channel], Write]


def hash_of(channel: Channel) -> str:
    """Humble's MCAP files have definitions but no hashes, and rosbags writes neither without the other."""
    with suppress(require("rosbags.typesys").TypesysError, KeyError):
        return channel.digest or str(own_types(channel).hash_rihs01(channel.kind))
    return "unknown"


@contextmanager
def ros1_file(path: Path) -> Iterator[AddChannel]:
    connections: dict[tuple[Any, ...], Any] = {}

    def add(channel: Channel) -> Write:
        # The writer takes only a message's type, where ROS 2 also records those of services and actions.
        package, _, name = channel.kind.replace("/msg/", "/").partition("/")
        kind = f"{package or 'unknown'}/msg/{name.replace('/', '_') or 'Unknown'}"
        labels = {"msgdef": text(channel.definition), "md5sum": channel.digest or "*"}
        # A bag has a connection for each time that a publisher connected, and the writer refuses equal ones.
        if (key := (channel.topic, kind, *labels.values(), channel.caller, channel.latching)) not in connections:
            ends = {"callerid": channel.caller, "latching": channel.latching}
            connections[key] = writer.add_connection(channel.topic, kind, **labels, **ends)
        return partial(writer.write, connections[key])

    with require("rosbags.rosbag1").Writer(path) as writer:
        yield add


@contextmanager
def sqlite_folder(path: Path, notes: dict[str, str]) -> Iterator[AddChannel]:
    connections: dict[tuple[str, ...], Any] = {}

    def add(channel: Channel) -> Write:
        qos, digest = qos_of(channel), hash_of(channel)
        # The writer would label every definition as ROS 2's, and give one to a type that has none.
        if channel.definition and channel.kind not in writer.added_types:
            row = (channel.kind, channel.definition_format, channel.definition, digest)
            writer.storage.conn.execute("INSERT INTO message_definitions VALUES (NULL, ?, ?, CAST(? AS TEXT), ?)", row)
        writer.added_types.add(channel.kind)
        if (key := (channel.topic, channel.kind, channel.serialization, repr(qos))) not in connections:
            labels = {"serialization_format": channel.serialization, "offered_qos_profiles": qos}
            connections[key] = writer.add_connection(channel.topic, channel.kind, msgdef="", rihs01=digest, **labels)
        return partial(writer.write, connections[key])

    writer = require("rosbags.rosbag2").Writer(path, version=VERSION)
    writer.custom_data.update(notes)
    try:
        with writer:
            writer.storage.conn.executescript(f"PRAGMA page_size = {PAGE_SIZE}; VACUUM")
            yield add
    except sqlite3.Error as error:
        raise RetinexError(f"the bag cannot be written: {error}") from error


@contextmanager
def mcap_file(path: Path, notes: dict[str, str]) -> Iterator[AddChannel]:
    library = require("mcap.writer")

    def add(channel: Channel) -> Write:
        schema = (
            writer.register_schema(channel.kind, channel.definition_format, channel.definition) if channel.kind else 0
        )
        labels = {"offered_qos_profiles": require("rosbags.rosbag2.metadata").dump_qos_v8(qos_of(channel))}
        labels |= {"topic_type_hash": channel.digest} if channel.digest else {}
        number = writer.register_channel(channel.topic, channel.serialization, schema, labels)
        return lambda recorded, data: writer.add_message(number, recorded, data, recorded)

    with path.open("wb") as file:
        writer = library.Writer(file, compression=library.CompressionType.NONE, enable_crcs=False)
        writer.start(profile="ros2")
        yield add
        if notes:
            writer.add_metadata("custom_data", notes)
        writer.finish()
