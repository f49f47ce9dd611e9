"""An image, a folder, a video or the rendered tunnel, as frames that can be played more than once."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.media.images import is_image, list_images, read_image
from retinex_ros.simulation.tunnel import Tunnel


@dataclass(frozen=True)
class Source:
    """`play` starts from the first frame at each call. `rate` is in Hz, and is 0 where the source has none."""

    play: Callable[[], Iterator[NDArray[Any]]]
    rate: float = 0.0
    # 3x3, where it is known.
    camera_matrix: NDArray[Any] | None = None


def video_frames(path: Path) -> Iterator[NDArray[Any]]:
    video = cv2.VideoCapture(str(path))
    while (read := video.read())[0]:
        yield read[1]


def open_source(path: Path) -> Source:
    if path.is_dir():
        paths = list_images(path)
        return Source(lambda: map(read_image, paths))
    if not path.exists():
        raise RetinexError(f"there is no image, folder, video or bag at {path}")
    if is_image(path):
        image = read_image(path)
        return Source(lambda: iter([image]))
    # An absolute path cannot be taken for a URL.
    path = path.resolve()
    video = cv2.VideoCapture(str(path))
    if not video.grab():
        raise RetinexError(f"{path} is not a readable video")
    return Source(lambda: video_frames(path), max(video.get(cv2.CAP_PROP_FPS), 0.0))


def tunnel_source(tunnel: Tunnel, rate: float) -> Source:
    return Source(lambda: (tunnel.view(index / rate).dark for index in itertools.count()), rate, tunnel.camera_matrix)
