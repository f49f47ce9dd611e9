"""Reading a video with each frame's own time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError, require
from retinex_ros.image import check_size

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".h264", ".mjpeg")
OnFault = Callable[[str], None]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """PyAV's container, which has a video stream."""
    av = require("av")
    try:
        # A playlist under a video's name must not reach the network.
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise RetinexError(f"{path} is not a readable video: {error.strerror}") from error
    with container:
        if not container.streams.video or not container.streams.video[0].codec_context:
            raise RetinexError(f"{path} is not a readable video: it has no pictures")
        check_size(container.streams.video[0].width, container.streams.video[0].height)
        yield container


def has_sound(path: Path) -> bool:
    with opened(path) as container:
        return bool(container.streams.audio)


def frame_rate(stream: Any) -> Fraction:
    return Fraction(stream.guessed_rate or stream.average_rate or 30)


def upright(frame: Any) -> NDArray[Any]:
    """BGR, in 16 bits if the video has more than 8."""
    deep = max(component.bits for component in frame.format.components) > 8
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr48le" if deep else "bgr24"), frame.rotation // 90))


def decoded(container: Any, path: Path, on_fault: OnFault) -> Iterator[tuple[NDArray[Any], Fraction]]:
    """Each frame with its seconds, which always rise. Damage is reported, and what follows it is still read."""
    stream, errors, packets = container.streams.video[0], require("av").FFmpegError, 0
    period, seconds, last_duration = 1 / frame_rate(stream), None, 0
    try:
        for packet in container.demux(stream):
            packets, last_duration = packets + (packet.size > 0), packet.duration or last_duration
            try:
                frames = packet.decode()
            except errors as error:
                frames = []
                on_fault(f"{path}: frame {packets} is damaged: {error.strerror}")
            for frame in frames:
                if frame.is_corrupt:
                    on_fault(f"{path}: a frame near {packets} is damaged, and parts of it are guessed")
                stated = None if frame.pts is None else frame.pts * stream.time_base
                expected = Fraction(0) if seconds is None else seconds + period
                seconds = stated if stated is not None and (seconds is None or stated > seconds) else expected
                yield upright(frame), seconds
    except errors as error:
        on_fault(f"{path} cannot be read past frame {packets}: {error.strerror}")
        return
    if seconds is None:
        raise RetinexError(f"{path} is not a readable video: it has no frames")
    # Matroska states no count of frames, and AVI counts those that a camera skipped, so the times decide.
    whole = (
        stream.duration * stream.time_base
        if stream.duration
        else len(container.streams) == 1 and (container.duration or 0) / 10**6
    )
    read = seconds - (stream.start_time or 0) * stream.time_base + max(last_duration * stream.time_base, period)
    if packets != stream.frames and read < max(whole, stream.frames * period) - 2 * period:
        on_fault(f"{path} was cut short after {packets} frames")
