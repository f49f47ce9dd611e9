"""Decompressing what may have been cut short."""

import bz2
from collections.abc import Iterator
from typing import BinaryIO

from retinex_ros.errors import require

ZSTD_START = b"\x28\xb5\x2f\xfd"
PIECE = 2**16


def decompressed(compression: str, data: bytes) -> bytes:
    """As much as there is."""
    if compression in ("", "none"):
        return data
    if compression == "zstd":
        return b"".join(zstd_pieces(data))
    if compression == "lz4":
        return bytes(require("lz4.frame").LZ4FrameDecompressor().decompress(data))
    if compression == "bz2":
        return bz2.BZ2Decompressor().decompress(data)
    raise ValueError(f"its compression, {compression[:20]!r}, is unknown")


def zstd_pieces(source: BinaryIO | bytes) -> Iterator[bytes]:
    with require("zstandard").ZstdDecompressor().stream_reader(source, read_across_frames=True) as reader:
        yield from iter(lambda: reader.read(PIECE), b"")
