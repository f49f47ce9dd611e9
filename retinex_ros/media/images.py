"""Image files as OpenCV arrays."""

import os
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.files import write_whole

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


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
    """The images in a folder and below it, in natural order, and the other files. Hidden ones are in neither list."""

    def refuse(error: OSError) -> None:
        raise error

    files, seen = [], {without.resolve()} if without and without.resolve() != folder.resolve() else set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = [name for name in folders if not name.startswith(".") and Path(parent, name).resolve() not in seen]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    files.sort(key=natural_order)
    if not any(map(is_image, files)):
        raise RetinexError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return [path for path in files if is_image(path)], [path for path in files if not is_image(path)]


def read_image(path: Path, *, as_bgr8: bool = False) -> NDArray[Any]:
    """Read upright and without alpha: as bgr8, or else as mono or BGR at the file's own depth."""
    encoded = np.fromfile(path, np.uint8)
    flags = cv2.IMREAD_COLOR if as_bgr8 else cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    image = cv2.imdecode(encoded, flags) if encoded.size else None
    if image is None:
        raise RetinexError(f"{path} is not a readable image")
    return image


def encode_image(image: NDArray[Any], suffix: str) -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: NDArray[Any]) -> None:
    if not is_image(path):
        raise RetinexError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    write_whole(path, encode_image(image, path.suffix))
