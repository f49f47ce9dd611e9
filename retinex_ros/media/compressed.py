"""JPEG, PNG and TIFF payloads, decoded only if they are whole.

OpenCV returns a JPEG that was cut short as half a picture, and prints a line for every damaged frame.
"""

import struct
import zlib

import cv2
import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame, check_size
from retinex_ros.media.codecs.jpeg import JPEG_START, decode_jpeg
from retinex_ros.media.codecs.stills import PNG_START, TIFF_STARTS, decode_still


def check_png(payload: bytes) -> None:
    check_size(*struct.unpack_from(">II", payload, 16))
    start, kind = len(PNG_START), b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", payload, start)
        end = start + 8 + length
        if struct.unpack_from(">I", payload, end) != (zlib.crc32(payload[start + 4 : end]),):
            raise ValueError("a checksum is wrong")
        start = end + 4


def decode_png(payload: bytes) -> Frame:
    check_png(payload)
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(payload, np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels cannot be read")
    return np.atleast_3d(pixels)


def format_of(payload: bytes) -> str:
    """Empty if it is none of the three."""
    starts = {"JPEG": (JPEG_START,), "PNG": (PNG_START,), "TIFF": TIFF_STARTS}
    return next((name for name, start in starts.items() if payload.startswith(start)), "")


def decode_payload(payload: bytes, label: str = "") -> Frame:
    """Grey or BGR, [rows, columns, channels]."""
    if not (name := format_of(payload)):
        labelled = f", labelled {label[:40]!r}," if label else ""
        raise RetinexError(
            f"a compressed frame of {len(payload)} bytes{labelled} is not JPEG, PNG, TIFF, H.264 or H.265"
        )
    try:
        if name == "TIFF":
            return np.atleast_3d(decode_still(payload).frame)
        return decode_png(payload) if name == "PNG" else decode_jpeg(payload)
    except struct.error as error:
        raise RetinexError(f"a {name} frame is broken: it was cut short") from error
    except (ValueError, KeyError) as error:  # simplejpeg has no name for some subsamplings
        raise RetinexError(f"a {name} frame is broken: {error}") from error


def encode_jpeg(picture: Frame, *, quality: int, max_width: int) -> bytes:
    """From mono8 or bgr8, shrunk if it is wider than `max_width`, unless that is 0."""
    height, width = picture.shape[:2]
    if 0 < max_width < width:
        new_height = max(round(height * max_width / width), 1)
        picture = cv2.resize(picture, (max_width, new_height), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
