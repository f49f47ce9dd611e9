"""Image files as OpenCV arrays."""

import os
import re
from pathlib import Path

import cv2
import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.files import write_atomically
from retinex_ros.image import Frame, to_8_bit, to_bgr, to_grey
from retinex_ros.media.codecs.stills import Still, decode_still
from retinex_ros.media.guesses import BitDepth

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pnm")
ALPHA_SUFFIXES = (".png", ".tif", ".tiff", ".webp")
# Tells an output folder inside the input from a subfolder of originals.
OUTPUT_MARKER = ".retinex_ros_output"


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
    """The images in a folder and below it, in natural order, and the other files and closed folders.

    None is hidden, or in a subfolder that an earlier run wrote.
    """
    closed: list[Path] = []
    files = []
    seen = {without.resolve()} if without and without.resolve() != folder.resolve() else set()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: closed.append(Path(error.filename)), followlinks=True
    ):
        seen.add(Path(parent).resolve())
        folders[:] = [name for name in folders if not name.startswith(".") and Path(parent, name).resolve() not in seen]
        folders[:] = [name for name in folders if not os.path.lexists(Path(parent, name, OUTPUT_MARKER))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    files.sort(key=lambda path: (natural_order(path.parent), natural_order(path)))
    if not any(map(is_image, files)):
        raise RetinexError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return [path for path in files if is_image(path)], [path for path in files if not is_image(path)] + closed


def read_still(path: Path) -> Still:
    try:
        return decode_still(path.read_bytes())
    except RetinexError as error:
        raise RetinexError(f"{path} is not a readable image: {error}") from error


def read_with_alpha(path: Path, depth: BitDepth) -> tuple[Frame, Frame | None]:
    """Upright, as mono or BGR with white at the top of its type, and the alpha in 8 bits if there is one."""
    frame, alpha, scaled = read_still(path)
    return frame if scaled else depth.scaled(frame), None if alpha is None else to_8_bit(alpha)


def read_image(path: Path, *, as_bgr8: bool = False, bit_depth: int = 0) -> Frame:
    """Upright and without alpha: as `read_with_alpha` has it, or else each sample's top byte as bgr8."""
    if not as_bgr8:
        return read_with_alpha(path, BitDepth(bit_depth))[0]
    frame = read_still(path).frame
    return to_bgr(frame if frame.dtype == np.uint8 else (frame >> 8).astype(np.uint8))


def with_alpha(picture: Frame, alpha: Frame | None, suffix: str) -> Frame:
    """If the format can hold it."""
    if alpha is None or suffix.lower() not in ALPHA_SUFFIXES:
        return picture
    return np.dstack([picture] * (3 if picture.ndim == 2 else 1) + [alpha])


def encode_image(image: Frame, suffix: str) -> bytes:
    # These two formats each have one number of channels.
    if convert := {".pgm": to_grey, ".ppm": to_bgr}.get(suffix.lower()):
        image = convert(image)
    return cv2.imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: Frame) -> None:
    if not is_image(path):
        raise RetinexError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    write_atomically(path, encode_image(image, path.suffix))
