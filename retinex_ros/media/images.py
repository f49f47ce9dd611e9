"""Image files as OpenCV arrays."""

import os
import re
from pathlib import Path

import cv2
import numpy as np

from retinex_ros.errors import RetinexError, one_line
from retinex_ros.files import write_atomically
from retinex_ros.image import Frame, check_size
from retinex_ros.media.compressed import PNG_START, check_header

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
ALPHA_SUFFIXES = (".png", ".tif", ".tiff", ".webp")
NATIVE_DEPTH = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
# The byte of a PNG whose third bit says that it has alpha.
PNG_COLOUR_TYPE = 25


def natural_order(path: Path) -> list[int | str]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def list_images(folder: Path) -> list[Path]:
    """The images in a folder, without hidden files such as the ._ twins that macOS leaves."""
    if not folder.is_dir():
        raise RetinexError(f"{folder} is not a folder")
    paths = [path for path in folder.iterdir() if is_image(path) and not path.name.startswith(".")]
    if not paths:
        raise RetinexError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return sorted(paths, key=natural_order)


def find_images(folder: Path, *, without: Path | None = None) -> tuple[list[Path], list[Path]]:
    """The images in a folder and below it, in natural order, and the other files and closed folders. None is hidden."""
    closed: list[Path] = []
    files = []
    seen = {without.resolve()} if without and without.resolve() != folder.resolve() else set()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: closed.append(Path(error.filename)), followlinks=True
    ):
        seen.add(Path(parent).resolve())
        folders[:] = [name for name in folders if not name.startswith(".") and Path(parent, name).resolve() not in seen]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    files.sort(key=lambda path: (natural_order(path.parent), natural_order(path)))
    if not any(map(is_image, files)):
        raise RetinexError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return [path for path in files if is_image(path)], [path for path in files if not is_image(path)] + closed


def decode_file(path: Path, encoded: bytes, flags: int) -> Frame:
    try:
        check_header(encoded)
        image = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags) if encoded else None
        if image is None:
            raise RetinexError("it is damaged, or of another kind")
        if image.dtype not in (np.uint8, np.uint16):
            raise RetinexError(f"its pixels are {image.dtype}, and only uint8 and uint16 are read")
        check_size(image.shape[1], image.shape[0])
    except (RetinexError, cv2.error) as error:
        raise RetinexError(f"{path} is not a readable image: {one_line(error)}") from error
    return image


def read_image(path: Path, *, as_bgr8: bool = False) -> Frame:
    """Read upright and without alpha: as bgr8, or else as mono or BGR at the file's own depth."""
    return decode_file(path, path.read_bytes(), cv2.IMREAD_COLOR if as_bgr8 else NATIVE_DEPTH)


def read_with_alpha(path: Path) -> tuple[Frame, Frame | None]:
    """`read_image`, and the alpha in 8 bits if there is one."""
    encoded = path.read_bytes()
    image = decode_file(path, encoded, NATIVE_DEPTH)
    opaque_png = encoded.startswith(PNG_START) and not encoded[PNG_COLOUR_TYPE] & 4 and b"tRNS" not in encoded
    if opaque_png or path.suffix.lower() not in ALPHA_SUFFIXES:
        return image, None
    stored = decode_file(path, encoded, cv2.IMREAD_UNCHANGED)
    if stored.shape[2:] != (4,):
        return image, None
    # OpenCV gives alpha only without EXIF's turn, so find the turn that gives the upright picture.
    turns = (np.rot90(side, count) for side in (stored, stored[::-1]) for count in range(4))
    upright = next((each for each in turns if np.array_equal(each[..., 0], np.atleast_3d(image)[..., 0])), stored)
    alpha = cv2.convertScaleAbs(upright[..., 3].copy(), alpha=255 / np.iinfo(upright.dtype).max)
    return image, alpha if alpha.shape == image.shape[:2] else None


def with_alpha(picture: Frame, alpha: Frame | None, suffix: str) -> Frame:
    """If the format can hold it."""
    if alpha is None or suffix.lower() not in ALPHA_SUFFIXES:
        return picture
    return np.dstack([picture] * (3 if picture.ndim == 2 else 1) + [alpha])


def encode_image(image: Frame, suffix: str) -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: Frame) -> None:
    if not is_image(path):
        raise RetinexError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    write_atomically(path, encode_image(image, path.suffix))
