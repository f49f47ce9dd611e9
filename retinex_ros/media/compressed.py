"""JPEG and PNG payloads, decoded only if they are whole.

OpenCV returns a JPEG that was cut short as half a picture, and prints a line for every damaged frame.
"""

import re
import struct
import zlib

import cv2
import numpy as np

from retinex_ros.errors import RetinexError, one_line, require
from retinex_ros.image import Frame, check_size

JPEG_START, JPEG_END, PNG_START = b"\xff\xd8", b"\xff\xd9", b"\x89PNG\r\n\x1a\n"
# Many webcams leave a few bytes of filler in every sound frame. More than this means that data was lost.
MAX_FILLER_BYTES = 32


def decode_jpeg(payload: bytes) -> Frame:
    simplejpeg = require("simplejpeg")
    height, width, stored, _ = simplejpeg.decode_jpeg_header(payload)
    check_size(width, height)
    colours = "GRAY" if stored == "Gray" else "BGR"
    try:
        return np.asarray(simplejpeg.decode_jpeg(payload, colours))
    except ValueError as error:
        filler = re.search(r"(\d+) extraneous bytes", str(error))
        if not filler or int(filler[1]) > MAX_FILLER_BYTES or payload.rfind(JPEG_END) < payload.rfind(b"\xff\xda"):
            raise
    return np.asarray(simplejpeg.decode_jpeg(payload, colours, strict=False))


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


def decode_payload(payload: bytes) -> Frame:
    """Grey or BGR, [rows, columns, channels]."""
    if not payload.startswith((JPEG_START, PNG_START)):
        raise RetinexError(f"a compressed frame of {len(payload)} bytes is neither JPEG nor PNG")
    name, decode = ("PNG", decode_png) if payload.startswith(PNG_START) else ("JPEG", decode_jpeg)
    try:
        return decode(payload)
    except struct.error as error:
        raise RetinexError(f"a {name} frame is broken: it was cut short") from error
    except (ValueError, KeyError) as error:  # simplejpeg has no name for some subsamplings
        raise RetinexError(f"a {name} frame is broken: {error}") from error


def check_header(payload: bytes) -> None:
    """Before OpenCV reads a file: refuse a JPEG or a PNG that is too large, or was cut short."""
    try:
        if payload.startswith(PNG_START):
            check_png(payload)
        elif payload.startswith(JPEG_START):
            simplejpeg = require("simplejpeg")
            check_size(*simplejpeg.decode_jpeg_header(payload, strict=False)[1::-1])
            # A phone may put a video after the picture's end, so only decoding can tell, and at any size.
            if not payload.endswith(JPEG_END):
                simplejpeg.decode_jpeg(payload, "GRAY", min_factor=8, min_width=1, min_height=1)
    except struct.error as error:
        raise RetinexError("it was cut short") from error
    except (ValueError, KeyError) as error:
        # OpenCV reads some kinds of JPEG that simplejpeg does not.
        if payload.startswith(PNG_START) or "remature end" in str(error):
            raise RetinexError(one_line(error)) from error


def encode_jpeg(picture: Frame, *, quality: int, max_width: int) -> bytes:
    """From mono8 or bgr8, shrunk if it is wider than `max_width`, unless that is 0."""
    height, width = picture.shape[:2]
    if 0 < max_width < width:
        new_height = max(round(height * max_width / width), 1)
        picture = cv2.resize(picture, (max_width, new_height), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
