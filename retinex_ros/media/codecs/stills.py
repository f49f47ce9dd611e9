"""The bytes of an image file as pixels. The size is checked before any are decoded.

libvips reads them, except for BMP and Netpbm, which its wheel leaves out and FFmpeg has.
"""

import logging
import re
import struct
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from retinex_ros.errors import RetinexError, one_line, require
from retinex_ros.image import MAX_SIDES, Frame, check_size
from retinex_ros.media.codecs.jpeg import JPEG_START, decode_jpeg

PNG_START = b"\x89PNG\r\n\x1a\n"
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
LOADERS: dict[bytes | tuple[bytes, ...], str] = {
    JPEG_START: "jpegload_buffer",
    PNG_START: "pngload_buffer",
    TIFF_STARTS: "tiffload_buffer",
    b"RIFF": "webpload_buffer",
}
TO_BGR = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}
SAMPLE_TYPES = {"uchar": "uint8", "ushort": "uint16", "float": "float32", "double": "float64"}
# For each EXIF orientation: whether to mirror, and then the quarter turns anticlockwise.
TURNS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
TIFF_COMPRESSION, TIFF_JPEG, TIFF_PHOTOMETRIC, TIFF_YCBCR = 259, 7, 262, 6
NETPBM_WHITE = re.compile(rb"P[2356](?:(?:\s|#.*\n)+(\d+)){3}")


class Still(NamedTuple):
    # Upright; mono or BGR.
    frame: Frame
    alpha: Frame | None = None
    # Whether the file states its white, so that the depth need not be guessed.
    scaled: bool = False


@cache
def libvips() -> Any:
    vips = require("pyvips", package='"pyvips[binary]"')
    vips.cache_set_max(0)
    # What matters is raised as well.
    logging.getLogger("pyvips").setLevel(logging.CRITICAL)
    return vips


def short_tags(tiff: bytes) -> dict[int, int]:
    """The first page's, which libvips does not pass on. Only those that hold one 16-bit number are right."""
    order = "<" if tiff.startswith(b"II") else ">"
    pointer, count, entry = ("8xQ", "Q", "H10xH6x") if b"+" in tiff[2:4] else ("4xI", "H", "H6xH2x")
    (start,) = struct.unpack_from(order + pointer, tiff)
    (length,) = struct.unpack_from(order + count, tiff, start)
    entries = tiff[start + struct.calcsize(count) :][: length * struct.calcsize(order + entry)]
    return dict(struct.iter_unpack(order + entry, entries))


def header_of(loader: str, encoded: bytes) -> Any:
    """libvips's image, whose pixels are decoded only when they are asked for."""
    tags = short_tags(encoded) if encoded.startswith(TIFF_STARTS) else {}
    holds_jpeg = tags.get(TIFF_COMPRESSION) == TIFF_JPEG
    if tags.get(TIFF_PHOTOMETRIC) == TIFF_YCBCR and not holds_jpeg:
        raise RetinexError("its pixels are YCbCr: save it as RGB")
    if encoded.startswith(PNG_START) and b"\0\0\0\x08acTL" in encoded[: encoded.find(b"IDAT")]:
        raise RetinexError("it is an animation: save each picture as a file of its own")
    # libjpeg only warns of lost data. Other warnings are about labels.
    fail_on = "warning" if holds_jpeg else "error"
    image = libvips().Operation.call(loader, encoded, access="sequential", fail_on=fail_on)
    check_size(image.width, image.height)
    if image.get_typeof("n-pages") and (pages := image.get("n-pages")) > 1:
        raise RetinexError(f"it holds {pages} pictures: save each as a file of its own")
    return image


def samples_of(image: Any) -> Frame:
    """Grey or BGR, and then any alpha."""
    if image.interpretation == "cmyk":
        # Without a printer's profile, which would lift the blacks.
        light = image.invert()
        image = (light[:3] * light[3] / (255 if image.format == "uchar" else 65535)).rint().cast(image.format)
    elif image.interpretation in ("labq", "labs"):
        image = image.colourspace("srgb")
    if (sample := SAMPLE_TYPES.get(image.format, image.format)) not in ("uint8", "uint16"):
        raise RetinexError(f"its pixels are {sample}, and only uint8 and uint16 are read")
    if image.bands > 4:
        raise RetinexError(f"it has {image.bands} channels")
    # A region is computed in this thread. libvips's own threads would hang a process that is forked later.
    fetched = libvips().Region.new(image).fetch(0, 0, image.width, image.height)
    pixels = np.frombuffer(fetched, sample).reshape(image.height, image.width, image.bands)
    return pixels.copy() if image.bands < 3 else cv2.cvtColor(pixels, TO_BGR[image.bands])


def jpeg_samples(image: Any, encoded: bytes) -> Frame:
    """libvips does not hear all of libjpeg's complaints, so it reads only the subsamplings that simplejpeg cannot."""
    try:
        return decode_jpeg(encoded)
    except (KeyError, ValueError) as error:
        if isinstance(error, ValueError) and "subsampling" not in str(error):
            raise
    return samples_of(image)


def load(loader: str, encoded: bytes) -> Still:
    vips = libvips()
    try:
        image = header_of(loader, encoded)
        pixels = jpeg_samples(image, encoded) if encoded.startswith(JPEG_START) else samples_of(image)
    except vips.Error as error:
        raise ValueError(error.detail or "it is damaged") from error
    except (struct.error, OverflowError) as error:
        raise ValueError("it was cut short") from error
    mirrored, turns = TURNS.get(image.get_typeof("orientation") and image.get("orientation"), (False, 0))
    pixels = np.rot90(pixels[:, ::-1] if mirrored else pixels, turns)
    channels = pixels.shape[2]
    frame = np.ascontiguousarray(pixels[..., 0] if channels < 3 else pixels[..., :3])
    return Still(frame, None if channels % 2 else pixels[..., -1].copy())


def load_by_ffmpeg(codec: str, encoded: bytes) -> Frame:
    av = require("av")
    decoder = av.CodecContext.create(codec, "r")
    decoder.options = {"max_pixels": str(MAX_SIDES[0] * (MAX_SIDES[1] + 64))}
    try:
        (picture,) = decoder.decode(av.Packet(encoded))
    except (av.FFmpegError, ValueError) as error:
        raise ValueError(f"it is damaged, or above the limit of {MAX_SIDES[0]}x{MAX_SIDES[1]}") from error
    check_size(picture.width, picture.height)
    grey, deep = picture.format.name.startswith("gray"), picture.format.components[0].bits > 8
    layout = ("gray16le" if deep else "gray") if grey else ("bgr48le" if deep else "bgr24")
    frame = picture.to_ndarray(format=layout)
    # A mono camera's BMP has a palette of greys.
    return np.ascontiguousarray(frame[..., 0] if picture.format.has_palette and not np.ptp(frame, 2).any() else frame)


def decode_still(encoded: bytes) -> Still:
    """Its first bytes tell its format, whatever its name."""
    try:
        for start, loader in LOADERS.items():
            if encoded.startswith(start):
                return load(loader, encoded)
        if encoded.startswith(b"BM"):
            return Still(load_by_ffmpeg("bmp", encoded))
        if white := NETPBM_WHITE.match(encoded):
            return Still(load_by_ffmpeg("ppm", encoded), scaled=white[1] != b"65535")
    except ValueError as error:
        raise RetinexError(one_line(error)) from error
    raise RetinexError("it is damaged, or of another kind")
