"""An MCAP file: by its index, or record by record if it has none."""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any
from zlib import crc32

from retinex_ros.errors import require
from retinex_ros.media.bags.compression import decompressed
from retinex_ros.media.bags.storage import CUT_SHORT, Channel, CutFile, Message, RecordFile, exactly, ros2_name

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, DATA_END = 2, 3, 4, 5, 6, 15
RECORD_HEAD, MESSAGE_HEAD, CHUNK_HEAD = struct.Struct("<BQ"), struct.Struct("<H4xQ8x"), struct.Struct("<24xII")


def channel_of(channel: Any, schema: Any) -> Channel:
    kind, definition, form = (schema.name, schema.data, schema.encoding) if schema else ("", b"", "")
    digest, qos = (channel.metadata.get(key, "") for key in ("topic_type_hash", "offered_qos_profiles"))
    latching = int(channel.metadata.get("latching") in ("1", "true"))
    labels = (channel.metadata.get("md5sum", digest), qos, channel.metadata.get("callerid"), latching)
    return Channel(channel.topic, ros2_name(kind), channel.message_encoding, definition, form, *labels)


def chunk_records(body: bytes, *, whole: bool) -> Iterator[tuple[int, bytes]]:
    checksum, name_length = CHUNK_HEAD.unpack_from(body)
    name_end = CHUNK_HEAD.size + name_length
    length = int.from_bytes(body[name_end : name_end + 8], "little")
    data = decompressed(body[CHUNK_HEAD.size : name_end].decode(), body[name_end + 8 : name_end + 8 + length])
    if whole and checksum and crc32(data) != checksum:
        raise ValueError("a chunk's checksum is wrong")
    source = BytesIO(data)
    while source.tell() < len(data):
        opcode, length = RECORD_HEAD.unpack(exactly(source, RECORD_HEAD.size))
        yield opcode, exactly(source, length)


def whole_records(path: Path) -> Iterator[tuple[int, bytes]]:
    """Up to any damage, which raises. The library gives nothing of a cut chunk, and half of a cut message."""
    with path.open("rb") as file:
        source = CutFile(file)
        exactly(source, len(MAGIC))
        while True:
            opcode, length = RECORD_HEAD.unpack(exactly(source, RECORD_HEAD.size))
            if opcode in (DATA_END, FOOTER):
                return
            if not opcode:
                raise ValueError("it has zeros in place of a record")
            body = source.read(length)
            if opcode == CHUNK and len(body) >= CHUNK_HEAD.size:
                yield from chunk_records(body, whole=len(body) == length)
            if len(body) < length:
                raise EOFError(CUT_SHORT)
            yield opcode, body


class McapStorage(RecordFile):
    def _by_index(self, topics: Collection[str]) -> Iterator[Message]:
        with self._path.open("rb") as file:
            for _, channel, message in require("mcap.reader").SeekingReader(file, True).iter_messages(topics):
                yield self._channels[channel.id], message.log_time, message.data

    def _read_index(self) -> bool:
        """Each part of a summary is optional."""
        library = require("mcap.reader")
        try:
            with self._path.open("rb") as file:
                summary = library.SeekingReader(file).get_summary()
            stated = summary.statistics.channel_message_counts
            for number, channel in summary.channels.items():
                self._channels[number] = channel_of(channel, channel.schema_id and summary.schemas[channel.schema_id])
            counts = [(self._channels[number], stated.get(number, 0)) for number in {*stated, *self._channels}]
        except Exception:  # Without a footer, the library reads whatever bytes are there.
            return False
        if not summary.chunk_indexes or not 0 < sum(stated.values()) == summary.statistics.message_count:
            return False
        for channel, count in counts:
            self.counts[channel] += count
        return True

    def _scan(self) -> Iterator[Message]:
        records, stream = require("mcap.records"), require("mcap.data_stream").ReadDataStream
        schemas = {}
        for opcode, body in whole_records(self._path):
            if opcode == MESSAGE:
                number, recorded = MESSAGE_HEAD.unpack_from(body)
                yield self._channels[number], recorded, body[MESSAGE_HEAD.size :]
            elif opcode == SCHEMA:
                schema = records.Schema.read(stream(BytesIO(body)))
                schemas[schema.id] = schema
            elif opcode == CHANNEL:
                channel = records.Channel.read(stream(BytesIO(body)))
                self._channels.setdefault(channel.id, channel_of(channel, schemas.get(channel.schema_id)))
