"""Reading a video with each frame's own time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from retinex_ros.errors import RetinexError, require
from retinex_ros.image import Frame, check_size
from retinex_ros.media.codecs.containers import is_cut_short

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".h264", ".mjpeg")
# FFmpeg would draw a text file, or a file of any other bytes, as a terminal shows it.
TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
# SWS_BILINEAR | SWS_FULL_CHR_H_INT | SWS_ACCURATE_RND. FFmpeg's fast code rounds down, which costs a level.
ACCURATE = 0x2 | 0x2000 | 0x40000
OnFault = Callable[[str], None]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """PyAV's container, which has a video stream."""
    av = require("av")
    # A playlist under a video's name must not reach the network.
    open_file = partial(av.open, str(path.resolve()), options={"protocol_whitelist": "file"})
    try:
        try:
            container = open_file()
        except UnicodeDecodeError:  # Only the releases of PyAV that refuse such tags have this option.
            container = open_file(metadata_errors="replace")
    except av.FFmpegError as error:
        raise RetinexError(f"{path} is not a readable video: {error.strerror}") from error
    with container:
        codec = container.streams.video[0].codec_context if container.streams.video else None
        if not codec or codec.name in TEXT_CODECS:
            raise RetinexError(f"{path} is not a readable video: it has no pictures")
        check_size(codec.width, codec.height)
        yield container


def frame_rate(stream: Any) -> Fraction:
    return Fraction(stream.guessed_rate or stream.average_rate or 30)


def pixels_of(frame: Any, pixel_aspect: Fraction | None = None) -> Frame:
    """Upright BGR with square pixels, in 16 bits if the video has more than 8."""
    width, height = frame.width, frame.height
    # One side is stretched, so that no detail is lost. Encoders need it even.
    if pixel_aspect and pixel_aspect > 1:
        width = 2 * round(width * pixel_aspect / 2)
    elif pixel_aspect and pixel_aspect < 1:
        height = 2 * round(height / pixel_aspect / 2)
    check_size(width, height)
    deep = max(component.bits for component in frame.format.components) > 8
    pixels = frame.to_ndarray(format="bgr48le" if deep else "bgr24", interpolation=ACCURATE)
    if (height, width) != pixels.shape[:2]:
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(np.rot90(pixels, frame.rotation // 90))


def decoded(container: Any, path: Path, on_fault: OnFault) -> Iterator[tuple[Frame, Fraction]]:
    """Each frame with its seconds, which always rise. Damage is reported, and what follows it is still read."""
    stream = container.streams.video[0]
    errors = require("av").FFmpegError
    packets = 0
    period = 1 / frame_rate(stream)
    pixel_aspect = Fraction(stream.sample_aspect_ratio or 1)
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
                yield pixels_of(frame, pixel_aspect), seconds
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
    if is_cut_short(path) or (packets != stream.frames and read < stated_length - 2 * period):
        on_fault(f"{path} was cut short after {packets} frames")
