"""A ROS 1 bag: by its index, or record by record if rosbags refuses it."""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from retinex_ros.errors import require
from retinex_ros.media.bags.compression import decompressed
from retinex_ros.media.bags.storage import (
    CUT_SHORT,
    ROS1,
    Channel,
    CutFile,
    Message,
    RecordFile,
    exactly,
    ros2_name,
    text,
)

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CHUNK_INFO, CONNECTION = b"\2", b"\5", b"\6", b"\7"
Fields = dict[bytes, bytes]


def number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def sized(source: Any) -> bytes:
    return exactly(source, number(exactly(source, 4)))


def fields_of(header: bytes) -> Fields:
    source, fields = BytesIO(header), {}
    while source.tell() < len(header):
        name, _, fields[name] = sized(source).partition(b"=")
    return fields


def whole_records(path: Path) -> Iterator[tuple[Fields, bytes]]:
    """Up to any damage, which raises."""
    with path.open("rb") as file:
        source = CutFile(file)
        exactly(source, len(MAGIC))
        header, _ = fields_of(sized(source)), sized(source)
        if header.get(b"encryptor"):
            raise ValueError("it is encrypted")
        chunks_listed = 0
        while file.tell() < source.size:
            fields = fields_of(sized(source))
            chunks_listed += fields.get(b"op") == CHUNK_INFO
            if fields.get(b"op") != CHUNK:
                yield fields, sized(source)
                continue
            length, compression = number(exactly(source, 4)), text(fields.get(b"compression"))
            # A chunk's length is 0 until it is closed. The records of an uncompressed one then simply follow.
            stored = source.read(length if length or compression == "none" else source.size)
            chunk = BytesIO(data := decompressed(compression, stored))
            while chunk.tell() < len(data):
                yield fields_of(sized(chunk)), sized(chunk)
            if len(stored) < length:
                raise EOFError(CUT_SHORT)
        if not number(header.get(b"index_pos", b"")) or chunks_listed < number(header.get(b"chunk_count", b"")):
            raise EOFError(CUT_SHORT)


def channel_of(topic: bytes, labels: Fields) -> Channel:
    caller = text(labels[b"callerid"]) if b"callerid" in labels else None
    latching = int(labels[b"latching"] in (b"1", b"true")) if b"latching" in labels else None
    definition = labels.get(b"message_definition", b""), "ros1msg", text(labels.get(b"md5sum"))
    return Channel(text(topic), ros2_name(text(labels.get(b"type"))), ROS1, *definition, "", caller, latching)


class Ros1Storage(RecordFile):
    def _by_index(self, topics: Collection[str]) -> Iterator[Message]:
        with require("rosbags.rosbag1").Reader(self._path) as reader:
            for connection, recorded, data in reader.messages([c for c in reader.connections if c.topic in topics]):
                yield self._channels[connection.id], recorded, data

    def _read_index(self) -> bool:
        library = require("rosbags.rosbag1")
        try:
            with library.Reader(self._path) as reader:
                connections = list(reader.connections)
        except Exception:  # It lets the errors of struct and of its assertions through.
            return False
        for each in connections:
            labels = each.msgdef.data.encode(), "ros1msg", each.digest, "", each.ext.callerid, each.ext.latching
            self._channels[each.id] = channel = Channel(each.topic, each.msgtype, ROS1, *labels)
            self.counts[channel] += each.msgcount
        return True

    def _scan(self) -> Iterator[Message]:
        for fields, data in whole_records(self._path):
            if fields.get(b"op") == MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                yield self._channels[number(fields[b"conn"])], seconds * 10**9 + nanoseconds, data
            elif fields.get(b"op") == CONNECTION:
                self._channels.setdefault(number(fields[b"conn"]), channel_of(fields[b"topic"], fields_of(data)))
            elif b"op" not in fields:
                raise ValueError("it has zeros in place of a record")
