"""Whatever a user has recorded, as decoded frames: an image, a folder, a video or one camera of a bag."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.media import bags, video
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.images import SUFFIXES, find_images, is_image, read_with_alpha
from retinex_ros.media.video import OnFault

# Seconds between the sequences of two subfolders: long enough for the exposure to start afresh.
BETWEEN_SEQUENCES = 2


@dataclass(frozen=True, kw_only=True)
class FootageSettings(DecoderSettings):
    topic: str = setting("", "the bag's image topic; its first camera if not given")
    sequence: bool = setting(False, "take a folder's images as frames of one camera, in natural order")
    rate: float = setting(30.0, "frames a second of such a sequence", span=(0.01, 1000))


class Take(NamedTuple):
    frame: NDArray[Any]
    # A file's path within its folder, a video's name or a topic.
    source: str
    # The header's stamp, or the time into a video or a sequence, in nanoseconds. None for a still.
    stamp: int | None = None
    frame_id: str = ""
    alpha: NDArray[Any] | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.stamp is None else 1e-9 * self.stamp


class Footage(NamedTuple):
    takes: Iterator[Take]
    # None where a video does not say.
    length: int | None
    # Frames a second; 0 for stills.
    rate: Fraction = Fraction(0)
    # The images of a folder, and its other files.
    files: tuple[Path, ...] = ()
    strays: tuple[Path, ...] = ()


def file_takes(paths: list[Path], folder: Path, rate: Fraction, on_fault: OnFault) -> Iterator[Take]:
    seconds = Fraction(0)
    for path, before in zip(paths, [paths[0], *paths], strict=False):
        seconds += BETWEEN_SEQUENCES * (path.parent != before.parent)
        try:
            frame, alpha = read_with_alpha(path)
        except (RetinexError, OSError) as error:
            on_fault(str(error))
        else:
            yield Take(frame, path.relative_to(folder).as_posix(), round(seconds * 10**9) if rate else None, "", alpha)
        seconds += rate and 1 / rate


def video_takes(path: Path, on_fault: OnFault) -> Iterator[Take]:
    with video.opened(path) as container:
        for frame, seconds in video.decoded(container, path, on_fault):
            yield Take(frame, path.name, round(seconds * 10**9))


def bag_takes(path: Path, topic: str, settings: DecoderSettings, on_fault: OnFault) -> Iterator[Take]:
    decoder = Decoder(settings)
    for connection, recorded, data in bags.readable_messages(path, on_fault, topic):
        try:
            message = bags.parsed(path, data, connection.msgtype)
            frame = decoder.decode(message)
        except RetinexError as error:
            on_fault(bags.message_fault(topic, recorded, error))
        else:
            yield Take(frame, topic, bags.stamp_of(message) or recorded, message.header.frame_id)


def open_bag(path: Path, settings: FootageSettings, on_fault: OnFault) -> Footage:
    topic = bags.find_camera(path, settings.topic)[0]
    with bags.reading(path) as reader:
        length, seconds = reader.topics[topic].msgcount, 1e-9 * reader.duration
    rate = Fraction(min(max(round((length - 1) / max(seconds, 1e-3)), 1), 1000))
    return Footage(bag_takes(path, topic, settings, on_fault), length, rate)


def open_footage(path: Path, settings: FootageSettings, on_fault: OnFault, *, without: Path | None = None) -> Footage:
    """One bad file or message goes to `on_fault`, and the rest are read. A folder's subfolder `without` is left out."""
    if not path.exists():
        raise RetinexError(f"there is no image, folder, video or bag at {path}")
    if bags.is_bag(path):
        return open_bag(path, settings, on_fault)
    if settings.topic:
        raise RetinexError(f"{path} is not a bag, so it has no topic {settings.topic}")
    if path.is_dir():
        paths, strays = find_images(path, without=without)
        rate = Fraction(settings.rate).limit_denominator(1001) * settings.sequence
        return Footage(file_takes(paths, path, rate, on_fault), len(paths), rate, tuple(paths), tuple(strays))
    if is_image(path):
        frame, alpha = read_with_alpha(path)
        return Footage(iter([Take(frame, path.name, alpha=alpha)]), 1, files=(path,))
    if not video.is_video(path):
        known = ", ".join((*SUFFIXES, *video.SUFFIXES, *bags.SUFFIXES))
        raise RetinexError(f"{path} is not an image, a video or a bag: its name must end in one of {known}")
    with video.opened(path) as container:
        stream = container.streams.video[0]
        return Footage(video_takes(path, on_fault), stream.frames or None, video.frame_rate(stream))
