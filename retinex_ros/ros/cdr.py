"""Images and their headers as the bytes that DDS carries (CDR), which saves rclpy's passes over the pixels."""

import struct
import sys
from typing import NamedTuple

import numpy as np
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import Origin
from retinex_ros.media.encodings import encoding_of

# The bytes before the first field. The second is even for big-endian.
LITTLE_ENDIAN = b"\0\1\0\0"


class RawImage(NamedTuple):
    header: Header
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


class RawCompressedImage(NamedTuple):
    header: Header
    format: str
    data: memoryview


class CdrReader:
    """Reads a message's fields in order."""

    def __init__(self, serialized: bytes) -> None:
        self._bytes = memoryview(serialized)
        self._position = len(LITTLE_ENDIAN)
        self._order = "<" if int.from_bytes(serialized[:2], "big") % 2 else ">"

    def _take(self, size: int) -> memoryview:
        start = self._position
        self._position = self._position + size
        if self._position > len(self._bytes):
            raise RetinexError(f"a message of {len(self._bytes)} bytes was cut short")
        return self._bytes[start : self._position]

    def number(self, code: str = "I") -> int:
        size = struct.calcsize(code)
        self._position += -self._position % size
        return int(struct.unpack(self._order + code, self._take(size))[0])

    def array(self) -> memoryview:
        return self._take(self.number())

    def text(self) -> str:
        return str(self.array()[:-1], errors="replace")

    def header(self) -> Header:
        header = Header()
        header.stamp.sec, header.stamp.nanosec, header.frame_id = self.number("i"), self.number(), self.text()
        return header


def read_image(serialized: bytes) -> RawImage:
    read = CdrReader(serialized)
    return RawImage(
        read.header(), read.number(), read.number(), read.text(), read.number("B"), read.number(), read.array()
    )


def read_compressed_image(serialized: bytes) -> RawCompressedImage:
    read = CdrReader(serialized)
    return RawCompressedImage(read.header(), read.text(), read.array())


def packed_text(text: str, *, then: bytes = b"") -> bytes:
    """Padded, after any single bytes that follow it, to where the next number starts."""
    encoded = text.encode() + b"\0"
    return struct.pack("<I", len(encoded)) + encoded + then + bytes(-len(encoded + then) % 4)


def write_image(frame: Frame, header: Header, encoding: str = "") -> bytes:
    fields = [
        LITTLE_ENDIAN,
        struct.pack("<iI", header.stamp.sec, header.stamp.nanosec),
        packed_text(header.frame_id),
        struct.pack("<II", *frame.shape[:2]),
        packed_text(encoding or encoding_of(frame), then=bytes([sys.byteorder == "big"])),
        struct.pack("<II", frame.nbytes // len(frame), frame.nbytes),
    ]
    return b"".join([*fields, np.ascontiguousarray(frame).data])


def stamp_seconds(header: Header) -> float:
    return float(header.stamp.sec + 1e-9 * header.stamp.nanosec)


def origin_of(header: Header, topic: str) -> Origin:
    return Origin(header.stamp.sec * 10**9 + header.stamp.nanosec, header.frame_id, topic)


def header_of(origin: Origin) -> Header:
    header = Header(frame_id=origin.frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(origin.stamp or 0, 10**9)
    return header
