"""The one source of decoded frames: an image, a folder, a video or one camera of a bag."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media import bags, video
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.images import SUFFIXES, find_images, is_image, list_images, read_with_alpha
from retinex_ros.media.video import OnFault

# Between the sequences of two subfolders: long enough for the exposure to start afresh.
SEQUENCE_GAP_S = 2


@dataclass(frozen=True, kw_only=True)
class SourceSettings(DecoderSettings):
    topic: str = setting("", "the bag's image topic; its first camera if not given")
    sequence: bool = setting(False, "take a folder's images as frames of one camera, in natural order")
    rate: float = setting(30.0, "frames a second of such a sequence", span=(0.01, 1000))


class StampedFrame(NamedTuple):
    frame: Frame
    # A file's path within its folder, a video's name or a topic.
    source: str
    # The header's stamp, or the time into a video or a sequence, in nanoseconds. None for a still.
    stamp: int | None = None
    frame_id: str = ""
    alpha: Frame | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.stamp is None else 1e-9 * self.stamp


class Source(NamedTuple):
    frames: Iterator[StampedFrame]
    # None where a video does not say.
    length: int | None
    # Frames a second; 0 for stills.
    rate: Fraction = Fraction(0)
    # The images of a folder, and its other files.
    files: tuple[Path, ...] = ()
    skipped: tuple[Path, ...] = ()


def image_frames(paths: list[Path], folder: Path, rate: Fraction, on_fault: OnFault) -> Iterator[StampedFrame]:
    seconds = Fraction(0)
    for index, path in enumerate(paths):
        if index and path.parent != paths[index - 1].parent:
            seconds += SEQUENCE_GAP_S
        try:
            frame, alpha = read_with_alpha(path)
        except (RetinexError, OSError) as error:
            on_fault(str(error))
        else:
            stamp = round(seconds * 10**9) if rate else None
            yield StampedFrame(frame, path.relative_to(folder).as_posix(), stamp, alpha=alpha)
        if rate:
            seconds += 1 / rate


def video_frames(path: Path, on_fault: OnFault) -> Iterator[StampedFrame]:
    with video.opened(path) as container:
        for frame, seconds in video.decoded(container, path, on_fault):
            yield StampedFrame(frame, path.name, round(seconds * 10**9))


def bag_frames(path: Path, topic: str, settings: DecoderSettings, on_fault: OnFault) -> Iterator[StampedFrame]:
    decoder = Decoder(settings)
    for connection, recorded, data in bags.readable_messages(path, on_fault, topic):
        try:
            message = bags.parsed(path, data, connection.msgtype)
            frame = decoder.decode(message)
        except RetinexError as error:
            on_fault(bags.message_fault(topic, recorded, error))
        else:
            yield StampedFrame(frame, topic, bags.stamp_of(message) or recorded, message.header.frame_id)


def open_bag(path: Path, settings: SourceSettings, on_fault: OnFault) -> Source:
    topic = bags.find_camera(path, settings.topic)[0]
    with bags.reading(path) as reader:
        length, seconds = reader.topics[topic].msgcount, 1e-9 * reader.duration
    rate = Fraction(min(max(round((length - 1) / max(seconds, 1e-3)), 1), 1000))
    return Source(bag_frames(path, topic, settings, on_fault), length, rate)


def open_video(path: Path, on_fault: OnFault) -> Source:
    with video.opened(path) as container:
        stream = container.streams.video[0]
        return Source(video_frames(path, on_fault), stream.frames or None, video.frame_rate(stream))


def open_source(
    path: Path, settings: SourceSettings, on_fault: OnFault, *, without: Path | None = None, subfolders: bool = True
) -> Source:
    """One bad file or message goes to `on_fault`, and the rest are read. A folder's subfolder `without` is left out."""
    if not path.exists():
        raise RetinexError(f"there is no image, folder, video or bag at {path}")
    if bags.is_bag(path):
        return open_bag(path, settings, on_fault)
    if settings.topic:
        raise RetinexError(f"{path} is not a bag, so it has no topic {settings.topic}")
    if path.is_dir():
        paths, skipped = find_images(path, without=without) if subfolders else (list_images(path), [])
        rate = Fraction(settings.rate).limit_denominator(1001) if settings.sequence else Fraction(0)
        return Source(image_frames(paths, path, rate, on_fault), len(paths), rate, tuple(paths), tuple(skipped))
    if is_image(path):
        frame, alpha = read_with_alpha(path)
        return Source(iter([StampedFrame(frame, path.name, alpha=alpha)]), 1, files=(path,))
    if not video.is_video(path):
        known = ", ".join((*SUFFIXES, *video.SUFFIXES, *bags.SUFFIXES))
        raise RetinexError(f"{path} is not an image, a video or a bag: its name must end in one of {known}")
    return open_video(path, on_fault)
