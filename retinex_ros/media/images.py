"""Image files as OpenCV arrays."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.files import replacing

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def natural_order(path: Path) -> list[int | str]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def list_images(folder: Path) -> list[Path]:
    """The images in a folder, without hidden files such as the ._ twins that macOS leaves."""
    if not folder.is_dir():
        raise RetinexError(f"{folder} is not a folder")
    paths = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")]
    if not paths:
        raise RetinexError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return sorted(paths, key=natural_order)


def read_image(path: Path, *, as_bgr8: bool = False) -> NDArray[Any]:
    """Read upright and without alpha: as bgr8, or else as mono or BGR at the file's own depth."""
    encoded = np.fromfile(path, np.uint8)
    flags = cv2.IMREAD_COLOR if as_bgr8 else cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    image = cv2.imdecode(encoded, flags) if encoded.size else None
    if image is None:
        raise RetinexError(f"{path} is not a readable image")
    return image


def write_image(path: Path, image: NDArray[Any]) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise RetinexError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    with replacing(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
