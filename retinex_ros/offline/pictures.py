"""Enhanced frames into image files or a video."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.files import atomic_merge, atomic_write
from retinex_ros.image import to_8_bit
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.media.images import encode_image, with_alpha
from retinex_ros.media.sources import Source, StampedFrame
from retinex_ros.media.video import OnFault
from retinex_ros.media.video_writer import write_video
from retinex_ros.offline.prefetch import prefetch


def enhanced(
    frames: Iterable[StampedFrame], enhancer: Enhancer, on_fault: OnFault, *, side_by_side: bool
) -> Iterator[StampedFrame]:
    with prefetch(frames) as read:
        for stamped in read:
            try:
                picture = enhancer.enhance(stamped.frame, stamped.seconds)
            except RetinexError as error:
                on_fault(f"{stamped.source}: {error}")
                continue
            if side_by_side:
                yield stamped._replace(frame=np.hstack([to_8_bit(stamped.frame), picture]), alpha=None)
            else:
                yield stamped._replace(frame=picture)


def image_file(stamped: StampedFrame, suffix: str) -> bytes:
    return encode_image(with_alpha(stamped.frame, stamped.alpha, suffix), suffix)


def into_folder(pictures: Iterable[StampedFrame], target: Path) -> None:
    """The files appear together at the end, under the names that they had."""
    with atomic_merge(target) as draft:
        for stamped in pictures:
            (path := draft / stamped.source).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image_file(stamped, path.suffix))


def into_video(pictures: Iterable[StampedFrame], footage: Source, target: Path) -> None:
    with atomic_write(target) as draft:
        if not write_video(draft, ((stamped.frame, stamped.stamp or 0) for stamped in pictures), footage.rate):
            raise RetinexError(f"no frame could be read, so {target} was not written")
