"""Reading a video with each frame's own time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from retinex_ros.errors import RetinexError, require
from retinex_ros.image import Frame, check_size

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


def upright(frame: Any) -> Frame:
    """BGR, in 16 bits if the video has more than 8."""
    deep = max(component.bits for component in frame.format.components) > 8
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr48le" if deep else "bgr24"), frame.rotation // 90))


def decoded(container: Any, path: Path, on_fault: OnFault) -> Iterator[tuple[Frame, Fraction]]:
    """Each frame with its seconds, which always rise. Damage is reported, and what follows it is still read."""
    stream = container.streams.video[0]
    errors = require("av").FFmpegError
    packets = 0
    period = 1 / frame_rate(stream)
    seconds = None
    last_duration = 0
    try:
        for packet in container.demux(stream):
            packets += 1 if packet.size else 0
            last_duration = packet.duration or last_duration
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
    stated_length = stream.frames * period
    if stream.duration:
        stated_length = max(stated_length, stream.duration * stream.time_base)
    elif len(container.streams) == 1:
        stated_length = max(stated_length, (container.duration or 0) / 10**6)
    read = seconds - (stream.start_time or 0) * stream.time_base + max(last_duration * stream.time_base, period)
    if packets != stream.frames and read < stated_length - 2 * period:
        on_fault(f"{path} was cut short after {packets} frames")
