"""Whether a video file ends before its container says that it does. FFmpeg takes that for an ordinary end."""

import struct
from pathlib import Path
from typing import BinaryIO

MATROSKA_START, AVI_START = b"\x1a\x45\xdf\xa3", b"RIFF"
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"sidx", b"styp", b"uuid")
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
HEADER_BYTES = 16


def part_length(header: bytes) -> int:
    """Of a top-level part, header and all. 0 if it is not one, or if a recorder that streams has left it unstated."""
    if header.startswith((MATROSKA_START, MATROSKA_SEGMENT)):
        width = 9 - header[4].bit_length()
        unstated = 2 ** (7 * width) - 1
        length = int.from_bytes(header[4 : 4 + width], "big") & unstated
        return 0 if length == unstated else 4 + width + length
    if header.startswith(AVI_START):
        length = int.from_bytes(header[4:8], "little")
        return 0 if length == 2**32 - 1 else 8 + length
    short, kind, long = struct.unpack(">I4sQ", header)
    return int(long if short == 1 else short) if kind in MP4_BOXES else 0


def stated_size(file: BinaryIO) -> int:
    end = 0
    while len(header := file.read(HEADER_BYTES)) == HEADER_BYTES and (length := part_length(header)):
        end += length
        file.seek(min(end, 2**40))
    return end


def is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        return stated_size(file) > path.stat().st_size
