"""Footage into image files or a video."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.files import atomic_merge, atomic_write
from retinex_ros.image import to_8_bit
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.media.footage import Footage, Take
from retinex_ros.media.images import encode_image, with_alpha
from retinex_ros.media.video import OnFault
from retinex_ros.media.video_writer import write_video
from retinex_ros.offline.prefetch import ahead


def enhanced(takes: Iterable[Take], enhancer: Enhancer, on_fault: OnFault, *, side_by_side: bool) -> Iterator[Take]:
    with ahead(takes) as read:
        for take in read:
            try:
                picture = enhancer.enhance(take.frame, take.seconds)
            except RetinexError as error:
                on_fault(f"{take.source}: {error}")
                continue
            if side_by_side:
                yield take._replace(frame=np.hstack([to_8_bit(take.frame), picture]), alpha=None)
            else:
                yield take._replace(frame=picture)


def image_file(take: Take, suffix: str) -> bytes:
    return encode_image(with_alpha(take.frame, take.alpha, suffix), suffix)


def into_folder(pictures: Iterable[Take], target: Path) -> None:
    """The files appear together at the end, under the names that they had."""
    with atomic_merge(target) as draft:
        for take in pictures:
            (path := draft / take.source).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image_file(take, path.suffix))


def into_video(pictures: Iterable[Take], footage: Footage, target: Path) -> None:
    with atomic_write(target) as draft:
        if not write_video(draft, ((take.frame, take.stamp or 0) for take in pictures), footage.rate):
            raise RetinexError(f"no frame could be read, so {target} was not written")
