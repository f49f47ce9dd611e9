"""The one source of decoded frames: an image, a folder, a video or one camera of a bag."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media import video
from retinex_ros.media.bags.cameras import RecordedCamera, first_camera, parsed_messages
from retinex_ros.media.bags.folder import is_bag
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.guesses import BitDepth
from retinex_ros.media.images import find_images, is_image, list_images, read_with_alpha
from retinex_ros.media.unpacker import stamp_of
from retinex_ros.media.video import OnFault

# Between the sequences of two subfolders: long enough for the exposure to start afresh.
SEQUENCE_GAP_S = 2
# A camera's rate is that of its first frames.
RATE_FRAMES = 30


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
    has_sound: bool = False


def image_frames(
    paths: list[Path], folder: Path, rate: Fraction, bit_depth: int, on_fault: OnFault
) -> Iterator[StampedFrame]:
    seconds, depth = Fraction(0), BitDepth(bit_depth)
    for index, path in enumerate(paths):
        if index and path.parent != paths[index - 1].parent:
            seconds, depth = seconds + SEQUENCE_GAP_S, BitDepth(bit_depth)
        try:
            frame, alpha = read_with_alpha(path, depth if rate else BitDepth(bit_depth))
        except (RetinexError, OSError) as error:
            on_fault(str(error))
        else:
            stamp = round(seconds * 10**9) if rate else None
            yield StampedFrame(frame, path.relative_to(folder).as_posix(), stamp, alpha=alpha)
        if rate:
            seconds += 1 / rate


def video_frames(path: Path, bit_depth: int, on_fault: OnFault) -> Iterator[StampedFrame]:
    with video.opened(path) as container:
        # A format of 9 to 14 bits states its depth. One of 16 is only a word, as in an image file.
        layout = container.streams.video[0].codec_context.format
        depth = BitDepth(bit_depth if layout and layout.components[0].bits == 16 else 16)
        for frame, seconds in video.decoded(container, path, on_fault):
            yield StampedFrame(depth.scaled(frame), path.name, round(seconds * 10**9))


def bag_frames(bag: Bag, topic: str, settings: DecoderSettings, on_fault: OnFault) -> Iterator[StampedFrame]:
    camera = RecordedCamera(topic, settings, on_fault)
    pictures = (picture for message in bag.messages(on_fault, [topic]) for picture in camera.feed(*message))
    for picture in chain(pictures, camera.finish()):
        yield StampedFrame(picture.frame, topic, picture.stamp, picture.message.header.frame_id)


def camera_rate(bag: Bag, topic: str) -> Fraction:
    """By its own stamps, since the bag's other topics may run far longer."""
    first = islice(parsed_messages(bag, topic), RATE_FRAMES)
    stamps = sorted({stamp_of(message) or recorded for recorded, message in first})
    rate = 1e9 / median([later - earlier for earlier, later in pairwise(stamps)] or [1e9])
    return Fraction(min(max(round(10 * rate), 1), 10_000), 10)


def open_bag(path: Path, settings: SourceSettings, on_fault: OnFault) -> Source:
    bag = Bag(path)
    topic = first_camera(bag, settings.topic)[0]
    return Source(bag_frames(bag, topic, settings, on_fault), bag.count(topic), camera_rate(bag, topic))


def open_video(path: Path, bit_depth: int, on_fault: OnFault) -> Source:
    with video.opened(path) as container:
        stream = container.streams.video[0]
        frames, rate = video_frames(path, bit_depth, on_fault), video.frame_rate(stream)
        return Source(frames, stream.frames or None, rate, has_sound=bool(container.streams.audio))


def open_source(
    path: Path, settings: SourceSettings, on_fault: OnFault, *, without: Path | None = None, subfolders: bool = True
) -> Source:
    """One bad file or message goes to `on_fault`, and the rest are read. A folder's subfolder `without` is left out."""
    if not path.exists():
        raise RetinexError(f"there is no image, folder, video or bag at {path}")
    if is_bag(path):
        return open_bag(path, settings, on_fault)
    if settings.topic:
        raise RetinexError(f"{path} is not a bag, so it has no topic {settings.topic}")
    if path.is_dir():
        paths, skipped = find_images(path, without=without) if subfolders else (list_images(path), [])
        rate = Fraction(settings.rate).limit_denominator(1001) if settings.sequence else Fraction(0)
        return Source(
            image_frames(paths, path, rate, settings.bit_depth, on_fault),
            len(paths),
            rate,
            tuple(paths),
            tuple(skipped),
        )
    if is_image(path):
        frame, alpha = read_with_alpha(path, BitDepth(settings.bit_depth))
        return Source(iter([StampedFrame(frame, path.name, alpha=alpha)]), 1, files=(path,))
    # FFmpeg goes by the contents, whatever the name.
    return open_video(path, settings.bit_depth, on_fault)
