"""The cameras in a bag."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media.bags.messages import as_cdr, message_fault, parsed
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.bags.storage import Channel
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.media.encodings import DEPTH_ENCODINGS
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED, COMPRESSED_IMAGE, IMAGE, beside
from retinex_ros.media.unpacker import Unpacker, stamp_of
from retinex_ros.media.video import OnFault

# The namespaces of this package's own outputs.
OWN_OUTPUTS = ("enhanced", "keyframes", "refined")
# The types of the other transports, such as Foxglove's, FFmpeg's and Theora's.
PICTURE_TYPE = re.compile(r"video|ffmpeg|theora|h26[45]|image$", re.IGNORECASE)


class Record(NamedTuple):
    nanoseconds: int
    kind: str
    # As ROS 2 sends it, whichever ROS recorded it.
    serialized: bytes


class Picture(NamedTuple):
    topic: str
    recorded: int
    message: Any
    frame: Frame

    @property
    def stamp(self) -> int:
        return stamp_of(self.message) or self.recorded


def parsed_messages(bag: Bag, topic: str) -> Iterator[tuple[int, Any]]:
    """For a look ahead, which leaves the faults to be named by the reading proper."""
    for channel, recorded, data in bag.messages(lambda _: None, [topic]):
        try:
            yield recorded, parsed(channel, data)
        except RetinexError:
            continue


def is_depth(bag: Bag, topic: str) -> bool:
    _, message = next(parsed_messages(bag, topic), (0, None))
    label = str(getattr(message, "encoding", None) or getattr(message, "format", ""))
    # Some drivers label their depth as a deep grey picture.
    deep_grey = label.startswith("mono16") and "depth" in topic.lower()
    return label.startswith(DEPTH_ENCODINGS) or "compressedDepth" in label + topic or deep_grey


def is_second_transport(topic: str, kinds: dict[str, str]) -> bool:
    """image_transport puts each transport below the raw topic. Without that, `compressed` is the first."""
    base = topic.rpartition("/")[0]
    other = topic.endswith(("/zstd", "/theora", "/ffmpeg", "/foxglove")) and base + COMPRESSED in kinds
    return kinds[topic] != IMAGE and (kinds.get(base) == IMAGE or other)


def is_own_output(topic: str) -> bool:
    return beside(topic, "").rstrip("/").rpartition("/")[2] in OWN_OUTPUTS


def kinds_of(bag: Bag) -> dict[str, str]:
    return {channel.topic: channel.kind for channel in sorted(+bag.counts, key=lambda channel: channel.topic)}


def undecodable_cameras(bag: Bag) -> list[str]:
    """A line for each."""
    kinds = kinds_of(bag)
    return [
        f"{topic} is a {kind}, which cannot be decoded"
        for topic, kind in kinds.items()
        if kind not in (IMAGE, COMPRESSED_IMAGE) and PICTURE_TYPE.search(kind) and not is_second_transport(topic, kinds)
    ]


def find_cameras(bag: Bag, wanted: Sequence[str] = ()) -> dict[str, str]:
    """Topics and their message types: those `wanted`, or else by name every picture that is not a copy of another."""
    kinds = {topic: kind for topic, kind in kinds_of(bag).items() if kind in (IMAGE, COMPRESSED_IMAGE)}
    if wanted:
        names = {topic.lstrip("/"): topic for topic in kinds}
        absent = [topic for topic in wanted if topic.lstrip("/") not in names]
        found = [] if absent else [names[topic.lstrip("/")] for topic in wanted]
    else:
        absent = ["camera"]
        found = [topic for topic in kinds if not is_second_transport(topic, kinds) and not is_depth(bag, topic)]
        found = [topic for topic in found if not is_own_output(topic)] or found
    if not found:
        lack = f"{bag.path} has no {absent[0]} images; its image topics are: {', '.join(kinds) or 'none'}"
        causes = undecodable_cameras(bag)
        next(bag.messages(causes.append, []), None)
        raise RetinexError("; ".join([lack, *causes]))
    return {topic: kinds[topic] for topic in found}


def first_camera(bag: Bag, wanted: str = "") -> tuple[str, str]:
    return next(iter(find_cameras(bag, [wanted] if wanted else []).items()))


def find_camera(path: Path, wanted: str = "") -> tuple[str, str]:
    return first_camera(Bag(path), wanted)


def camera_records(bag: Bag, topic: str, on_fault: OnFault) -> Iterator[Record]:
    """The topic's messages and its CameraInfo, in the order of recording."""
    for channel, recorded, data in bag.messages(on_fault, [topic, beside(topic, "camera_info")]):
        try:
            if channel.topic == topic or channel.kind == CAMERA_INFO:
                yield Record(recorded, channel.kind, as_cdr(channel, data))
        except RetinexError as error:
            on_fault(message_fault(channel.topic, recorded, error))


class RecordedCamera:
    """Decodes one topic. A message that gives no picture goes to `on_fault`."""

    def __init__(self, topic: str, settings: DecoderSettings, on_fault: OnFault) -> None:
        self._topic, self._on_fault = topic, on_fault
        self._unpacker: Unpacker[int] = Unpacker()
        self._decoder = Decoder(settings)
        self._recorded = 0

    def feed(self, channel: Channel, recorded: int, data: bytes) -> Iterator[Picture]:
        """Video may give the pictures of earlier messages."""
        self._recorded = recorded
        try:
            if channel.kind not in (IMAGE, COMPRESSED_IMAGE):
                raise RetinexError(f"it is a {channel.kind}, which cannot be decoded")
            yield from self._decoded(self._unpacker.feed(parsed(channel, data), recorded))
        except RetinexError as error:
            self._on_fault(message_fault(self._topic, recorded, error))

    def finish(self) -> Iterator[Picture]:
        try:
            yield from self._decoded(self._unpacker.finish())
        except RetinexError as error:
            self._on_fault(message_fault(self._topic, self._recorded, error))
        if self._unpacker.withheld:
            self._on_fault(f"{self._topic}: {self._unpacker.withheld} packets near a lost one gave no picture")

    def _decoded(self, unpacked: list[tuple[int, Any]]) -> Iterator[Picture]:
        return (Picture(self._topic, recorded, each, self._decoder.decode(each)) for recorded, each in unpacked)
