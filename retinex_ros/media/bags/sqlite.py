"""A .db3 file of any release's schema, with its write-ahead log."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from retinex_ros.media.bags.sqlite_pages import HEADER_BYTES, Pages, Row, page_size
from retinex_ros.media.bags.storage import CDR, CUT_SHORT, Channel, Message, ros2_name, text

MAGIC = b"SQLite format 3\0"
WAL_HEADER_BYTES, WAL_FRAME_HEADER_BYTES = 32, 24


def connect(path: Path) -> sqlite3.Connection:
    """As immutable, SQLite puts no lock or file beside it. A generator may be closed by any thread."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
    database.text_factory = bytes
    # This lets it open a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    return database


def table(database: sqlite3.Connection, name: str) -> Iterator[dict[str, Any]]:
    """As much of it as can be read, whichever columns it has."""
    with suppress(sqlite3.DatabaseError):
        cursor = database.execute(f"SELECT * FROM {name}")
        for row in cursor:
            yield dict(zip((column[0] for column in cursor.description), row, strict=True))


def channels_of(database: sqlite3.Connection) -> dict[int, Channel]:
    definitions = {row.get("topic_type"): row for row in table(database, "message_definitions")}
    channels = {}
    for row in table(database, "topics"):
        definition = definitions.get(row.get("type"), {})
        channels[row["id"]] = Channel(
            text(row["name"]),
            ros2_name(text(row.get("type"))),
            text(row.get("serialization_format")) or CDR,
            definition.get("encoded_message_definition") or b"",
            text(definition.get("encoding")),
            text(row.get("type_description_hash")),
            text(row.get("offered_qos_profiles")),
        )
    return channels


def sizes_of(path: Path) -> tuple[int, int]:
    """Of a page, and of the file as its header has it."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if len(header) < HEADER_BYTES or not page_size(header):
        raise EOFError(CUT_SHORT)
    return page_size(header), page_size(header) * int.from_bytes(header[28:32], "big")


def logs_of(path: Path) -> list[Path]:
    logs = (Path(f"{path.resolve()}-{kind}") for kind in ("wal", "journal"))
    return [log for log in logs if log.is_file() and log.stat().st_size]


def recovered(path: Path, scratch: Path) -> Path:
    """A copy with the log applied, since SQLite writes to both files to recover them."""
    copy = shutil.copyfile(path, scratch / "recovered.db3")
    for log in logs_of(path):
        shutil.copyfile(log, f"{copy}-{log.name.rpartition('-')[2]}")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA writable_schema = ON")
        database.execute("PRAGMA wal_checkpoint")
    return copy


class SqliteStorage:
    def __init__(self, path: Path, scratch: Path) -> None:
        page, stated = sizes_of(path)
        self.damage = CUT_SHORT if path.stat().st_size % page else ""
        if logs := logs_of(path):
            frames = logs[0].stat().st_size - WAL_HEADER_BYTES
            if logs[0].name.endswith("-wal") and frames % (page + WAL_FRAME_HEADER_BYTES):
                self.damage = "its write-ahead log was cut short"
            try:
                path = recovered(path, scratch)
            except sqlite3.DatabaseError as error:
                self.damage = f"its log cannot be applied: {error}"
            page, stated = sizes_of(path)
        self._path = path
        self._rows: list[Row] | None = None
        with closing(connect(path)) as database:
            self._channels = channels_of(database)
            try:
                # A longer one has pages that were never committed, or zeros in their place.
                if stated and path.stat().st_size != stated:
                    raise EOFError(CUT_SHORT)
                counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
            except (sqlite3.DatabaseError, EOFError) as error:
                self.damage = str(error)
                self._rows = self._whole_rows()
                counts = Counter(row.topic_id for row in self._rows)
        self.counts: Counter[Channel] = Counter()
        for number, channel in self._channels.items():
            self.counts[channel] += counts.pop(number, 0)
        if counts and not self.damage:
            self.damage = f"{sum(counts.values())} of its messages have no topic"

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        wanted = {number: channel for number, channel in self._channels.items() if channel.topic in topics}
        rows, last = self._rows, (-(2**63), 0)
        if rows is None:
            columns, numbers = "timestamp, id, topic_id, data", ",".join(map(str, wanted))
            query = f"SELECT {columns} FROM messages WHERE topic_id IN ({numbers}) ORDER BY timestamp, id"
            try:
                with closing(connect(self._path)) as database:
                    for timestamp, identifier, topic_id, data in database.execute(query):
                        last = timestamp, identifier
                        yield wanted[topic_id], timestamp, data
                return
            except sqlite3.DatabaseError:
                rows = self._whole_rows()
        with self._path.open("rb") as file:
            pages = Pages(file)
            for row in rows:
                if row.topic_id in wanted and row[:2] > last:
                    yield wanted[row.topic_id], row.timestamp, pages.read(row.page, row.offset)[1]

    def _whole_rows(self) -> list[Row]:
        with self._path.open("rb") as file:
            return Pages(file).rows()
