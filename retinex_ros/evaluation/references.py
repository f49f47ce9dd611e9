"""The well-lit partners of a folder's images."""

from collections import defaultdict
from pathlib import Path

import cv2

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame, to_8_bit
from retinex_ros.media.images import find_images, read_image
from retinex_ros.media.sources import StampedFrame


class References:
    """Paired by their paths within the two folders, whatever their suffixes. One file is the partner of any image."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise RetinexError(f"there is no reference at {path}")
        self._path, self._by_stem = path, defaultdict(list)
        for file in find_images(path)[0] if path.is_dir() else ():
            self._by_stem[file.relative_to(path).with_suffix("")].append(file)

    def __call__(self, stamped: StampedFrame) -> Frame:
        found = self._by_stem[Path(stamped.source).with_suffix("")] if self._path.is_dir() else [self._path]
        found = [path for path in found if path.name == Path(stamped.source).name] or found
        if len(found) != 1:
            raise RetinexError(f"it has {len(found) or 'no'} partners of the same name in {self._path}")
        reference = to_8_bit(read_image(found[0]))
        if reference.shape[:2] != stamped.frame.shape[:2]:
            raise RetinexError(f"{found[0]} has another size")
        if reference.ndim != stamped.frame.ndim:
            reference = cv2.cvtColor(reference, cv2.COLOR_GRAY2BGR if reference.ndim == 2 else cv2.COLOR_BGR2GRAY)
        return reference
