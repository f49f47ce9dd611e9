"""Telling a JPEG's harmless oddities from lost data. libjpeg only warns of either, and gives a picture all the same."""

import re

import numpy as np

from retinex_ros.errors import require
from retinex_ros.image import Frame, check_size

JPEG_START, JPEG_END, SCAN_START = b"\xff\xd8", b"\xff\xd9", b"\xff\xda"
SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
ODD_LABEL = re.compile("JFIF revision|Invalid SOS parameters|Adobe color transform|bad ICC marker")
SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
# Many webcams leave this much after the pixels of every sound frame.
SHORT_FILLER_BYTES = 32
LOST_SECTOR = bytes(512)
# libjpeg does not count the spare bytes that it had read ahead.
READ_AHEAD_BYTES = 16
# How much likelier, in bits, spare bytes must be as noise than as more of the scan.
FILLER_ODDS = 10


def split_at_scan(payload: bytes) -> tuple[bytes, bytes]:
    """The header, without any spare bytes between its segments, and the rest."""
    header, position = [JPEG_START], len(JPEG_START)
    while (segment := SEGMENT.search(payload, position)) and segment[0] != SCAN_START:
        position = segment.end() + int.from_bytes(payload[segment.end() : segment.end() + 2], "big")
        header.append(payload[segment.start() : position])
    return b"".join(header), payload[segment.start() :] if segment else b""


def is_filler(scan: bytes, spare: int) -> bool:
    """Whether the last `spare` bytes are no part of the picture. Damage can end a scan early, and leave its end."""
    run = len(scan) - len(scan.rstrip(scan[-1:]))
    if run > max(spare + READ_AHEAD_BYTES, SHORT_FILLER_BYTES):
        return False  # Some of the run was decoded, in place of what it overwrote.
    if LOST_SECTOR in scan[: len(scan) - run]:
        return False
    if spare <= max(run, SHORT_FILLER_BYTES):
        return True
    used, left = np.split(np.frombuffer(scan, np.uint8), [-spare])
    counts = np.bincount(used, minlength=256) + 4
    return bool(np.log2(256 * counts / counts.sum())[left].sum() < -FILLER_ODDS)


def decode(payload: bytes, *, strict: bool = True) -> Frame:
    simplejpeg = require("simplejpeg")
    height, width, stored, _ = simplejpeg.decode_jpeg_header(payload, strict=strict)
    check_size(width, height)
    return np.asarray(simplejpeg.decode_jpeg(payload, "GRAY" if stored == "Gray" else "BGR", strict=strict))


def decode_jpeg(payload: bytes) -> Frame:
    """Grey or BGR, [rows, columns, channels]. Damage raises a ValueError in libjpeg's words."""
    try:
        return decode(payload)
    except ValueError:
        # libjpeg tells only its first complaint, so those that could hide a later one are mended first.
        header, rest = split_at_scan(payload)
    scan, ended, _ = rest.partition(JPEG_END)
    scan = scan.rstrip(b"\xff")
    try:
        return decode(mended := header + scan + JPEG_END)
    except ValueError as error:
        spare = SPARE_BYTES.search(str(error))
        if spare and spare[2] == "d9":
            harmless = is_filler(scan, int(spare[1]))
        elif spare:
            harmless = bool(ended) and int(spare[1]) <= SHORT_FILLER_BYTES
        else:
            harmless = bool(ended and ODD_LABEL.search(str(error)))
        if not harmless:
            raise
    return decode(mended, strict=False)
