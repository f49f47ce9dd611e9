"""The messages in a damaged SQLite file, from its pages.

SQLite cannot be asked for them. It reaches a row only through pages that were written later, which a cut takes
away, and it reads zeros for the missing part of a page.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from retinex_ros.media.bags.storage import CutFile, exactly

HEADER_BYTES = 100
TABLE_LEAF = b"\x0d"
# The bytes that an integer of each serial type takes. The last two are the constants 0 and 1.
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
FIRST_BLOB_TYPE = 12


class Row(NamedTuple):
    timestamp: int
    identifier: int
    topic_id: int
    # Where its cell is.
    page: int
    offset: int


def page_size(header: bytes) -> int:
    return int.from_bytes(header[16:18], "big") if header[16:18] != b"\0\1" else 2**16


def varint(data: bytes, position: int) -> tuple[int, int]:
    """The value and the position after it. No length or row number here needs the ninth byte."""
    value = 0
    for end in range(position, position + 8):
        value = value << 7 | data[end] & 127
        if data[end] < 128:
            return value, end + 1
    raise ValueError("a number is too long")


class Pages:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._source = file, CutFile(file)
        header = os.pread(file.fileno(), HEADER_BYTES, 0)
        self._size = page_size(header)
        self._usable = self._size - header[20]

    def rows(self) -> list[Row]:
        """Every whole row that has the columns of `messages`, in the order of recording."""
        found = {}
        for page in range(2, self._source.size // self._size + 1):
            for offset in self._cells(page):
                with suppress(EOFError, LookupError, ValueError):
                    row, _ = self.read(page, offset)
                    found[row.identifier] = row
        return sorted(found.values())

    def read(self, page: int, offset: int) -> tuple[Row, bytes]:
        cell = self._page(page)
        length, position = varint(cell, offset)
        identifier, position = varint(cell, position)
        record = self._payload(cell, position, length)
        start, position = varint(record, 0)
        types = []
        while position < start:
            serial_type, position = varint(record, position)
            types.append(serial_type)
        key, *integers, blob = types
        values = []
        for serial_type in integers:
            end = start + INTEGER_BYTES[serial_type]
            values.append(int.from_bytes(record[start:end], "big", signed=True) + (serial_type == 9))
            start = end
        topic_id, timestamp = values
        if key or blob != FIRST_BLOB_TYPE + 2 * (length - start):
            raise ValueError("it is another table's row")
        return Row(timestamp, identifier, topic_id, page, offset), record[start:]

    def _page(self, page: int) -> bytes:
        self._file.seek((page - 1) * self._size)
        return self._source.read(self._usable)

    def _cells(self, page: int) -> Iterator[int]:
        data = self._page(page)
        for index in range(int.from_bytes(data[3:5], "big") if data[:1] == TABLE_LEAF else 0):
            yield int.from_bytes(data[8 + 2 * index : 10 + 2 * index], "big")

    def _payload(self, cell: bytes, position: int, length: int) -> bytes:
        """The file format's rule for how much stays in the cell. The rest is on a chain of pages."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        local = least + (length - least) % (self._usable - 4)
        local = length if length <= most else local if local <= most else least
        if position + local > len(cell) or length > self._source.size:
            raise ValueError("it is no cell")
        parts, link, left = [cell[position : position + local]], cell[position + local :][:4], length - local
        while left:
            if not (page := int.from_bytes(link, "big")):
                raise EOFError
            self._file.seek((page - 1) * self._size)
            data = exactly(self._source, 4 + min(left, self._usable - 4))
            link, left = data[:4], left - len(data) + 4
            parts.append(data[4:])
        return b"".join(parts)
