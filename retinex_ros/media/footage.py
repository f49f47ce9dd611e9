"""Whatever a user has recorded, as decoded frames: an image, a folder, a video or one camera of a bag."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.limits import check_size
from retinex_ros.media import bags, video
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.images import SUFFIXES, find_images, is_image, read_image
from retinex_ros.media.video import OnFault


class Take(NamedTuple):
    frame: NDArray[Any]
    # A file's path within its folder, a video's name or a topic.
    source: str
    # The header's stamp, or the time into a video, in nanoseconds. None for a still.
    stamp: int | None = None
    frame_id: str = ""


class Footage(NamedTuple):
    takes: Iterator[Take]
    # None where a video does not say.
    length: int | None
    moving: bool = False
    # Files in a folder that are not images.
    strays: tuple[Path, ...] = ()


def read_frame(path: Path) -> NDArray[Any]:
    """`read_image`, for the frames that can be enhanced."""
    frame = read_image(path)
    try:
        if frame.dtype not in ("uint8", "uint16"):
            raise RetinexError(f"its pixels are {frame.dtype}, and only uint8 and uint16 are read")
        check_size(frame.shape[1], frame.shape[0])
    except RetinexError as error:
        raise RetinexError(f"{path}: {error}") from error
    return frame


def stills(paths: list[Path], folder: Path, on_fault: OnFault) -> Iterator[Take]:
    for path in paths:
        try:
            frame = read_frame(path)
        except (RetinexError, OSError) as error:
            on_fault(str(error))
        else:
            yield Take(frame, path.relative_to(folder).as_posix())


def video_takes(path: Path, on_fault: OnFault) -> Iterator[Take]:
    with video.opened(path) as container:
        for frame, seconds in video.decoded(container, path, on_fault):
            yield Take(frame, path.name, round(seconds * 10**9))


def bag_takes(path: Path, topic: str, settings: DecoderSettings, on_fault: OnFault) -> Iterator[Take]:
    decoder = Decoder(settings)
    with bags.reading(path) as reader:
        for number, (connection, recorded, data) in enumerate(reader.messages(reader.topics[topic].connections), 1):
            try:
                message = bags.parsed(reader, data, connection.msgtype)
                frame = decoder.decode(message)
            except RetinexError as error:
                on_fault(f"{topic}, message {number}: {error}")
            else:
                yield Take(frame, topic, bags.stamp_of(message) or recorded, message.header.frame_id)


def open_footage(
    path: Path,
    on_fault: OnFault,
    *,
    topic: str = "",
    decoding: DecoderSettings | None = None,
    beside: Path | None = None,
) -> Footage:
    """One bad file or message goes to `on_fault`, and the rest are read. A folder's subfolder `beside` is left out."""
    if not path.exists():
        raise RetinexError(f"there is no image, folder, video or bag at {path}")
    if bags.is_bag(path):
        topic = bags.find_camera(path, topic)[0]
        with bags.reading(path) as reader:
            length = reader.topics[topic].msgcount
        return Footage(bag_takes(path, topic, decoding or DecoderSettings(), on_fault), length, moving=True)
    if topic:
        raise RetinexError(f"{path} is not a bag, so it has no topic {topic}")
    if path.is_dir():
        paths, strays = find_images(path, without=beside)
        return Footage(stills(paths, path, on_fault), len(paths), strays=tuple(strays))
    if is_image(path):
        return Footage(iter([Take(read_frame(path), path.name)]), 1)
    if not video.is_video(path):
        known = ", ".join((*SUFFIXES, *video.SUFFIXES, *bags.SUFFIXES))
        raise RetinexError(f"{path} is not an image, a video or a bag: its name must end in one of {known}")
    with video.opened(path) as container:
        return Footage(video_takes(path, on_fault), container.streams.video[0].frames or None, moving=True)
