"""A bag with every message as it was, and the enhanced topics beside them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import Settings
from retinex_ros.media.bags.cameras import Picture, RecordedCamera, find_cameras, kinds_of
from retinex_ros.media.bags.messages import message_fault
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.bags.storage import Message
from retinex_ros.media.bags.writer import BagWriter, NewTopic, writing
from retinex_ros.media.camera_info import info_for_frame
from retinex_ros.media.compressed import format_of
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.encodings import encoding_of
from retinex_ros.media.images import encode_image
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED, COMPRESSED_IMAGE, IMAGE, beside
from retinex_ros.media.video import OnFault
from retinex_ros.offline.prefetch import prefetch

# Messages are handed from thread to thread in batches that end at a frame, or at this many, or at this many bytes.
BATCH_MESSAGES, BATCH_BYTES = 500, 4e6


class CameraTopics(NamedTuple):
    """One camera's topics, in and out."""

    source: str
    image: NewTopic
    # The camera's calibration and its copy, if it has one. One that is sent seldom is repeated for each frame.
    info_source: str = ""
    info: NewTopic | None = None
    repeat_info: bool = False


class Batch(NamedTuple):
    messages: list[Message]
    # Of the last message, or of an earlier one if the camera sends video.
    picture: Picture | None = None


def output_names(cameras: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """`enhanced/image` beside each camera, or below its topic where that is in use or two cameras would share it."""
    wanted = {topic: beside(topic, "enhanced/image") for topic in cameras}
    used = {beside(topic, "") for topic in taken}
    names = {}
    for topic, name in wanted.items():
        if list(wanted.values()).count(name) > 1 or beside(name, "") in used:
            name = f"{topic.removesuffix(COMPRESSED)}/enhanced/image"
        if beside(name, "") in used:
            raise RetinexError(f"the bag has enhanced topics for {topic} already, such as {name}")
        names[topic] = name
        used.add(beside(name, ""))
    return names


def plan_topics(bag: Bag, wanted: list[str], *, raw: bool) -> list[CameraTopics]:
    kinds, recorded_kinds = find_cameras(bag, wanted), kinds_of(bag)
    cameras = []
    for topic, name in output_names(kinds, (channel.topic for channel in bag.counts)).items():
        compressed = kinds[topic] == COMPRESSED_IMAGE and not raw
        image = NewTopic(name + COMPRESSED, COMPRESSED_IMAGE) if compressed else NewTopic(name, IMAGE)
        camera = CameraTopics(topic, image)
        if recorded_kinds.get(info_source := beside(topic, "camera_info")) == CAMERA_INFO:
            seldom = 2 * bag.count(info_source) <= bag.count(topic)
            new_info = NewTopic(beside(name, "camera_info"), CAMERA_INFO)
            camera = CameraTopics(topic, image, info_source, new_info, repeat_info=seldom)
        cameras.append(camera)
    return cameras


def read_batches(
    bag: Bag, cameras: list[CameraTopics], settings: DecoderSettings, on_fault: OnFault
) -> Iterator[Batch]:
    decoders = {camera.source: RecordedCamera(camera.source, settings, on_fault) for camera in cameras}
    messages = []
    size = 0
    for message in bag.messages(on_fault):
        channel, _, data = message
        messages.append(message)
        size += len(data)
        for picture in decoders[channel.topic].feed(*message) if channel.topic in decoders else ():
            yield Batch(messages, picture)
            messages, size = [], 0
        if len(messages) >= BATCH_MESSAGES or size >= BATCH_BYTES:
            yield Batch(messages)
            messages, size = [], 0
    yield Batch(messages)
    yield from (Batch([], picture) for decoder in decoders.values() for picture in decoder.finish())


def enhance_batches(batches: Iterable[Batch], enhancers: dict[str, Enhancer], on_fault: OnFault) -> Iterator[Batch]:
    with prefetch(batches) as read:
        for messages, picture in read:
            enhanced = None
            if picture:
                try:
                    enhanced = picture._replace(
                        frame=enhancers[picture.topic].enhance(picture.frame, 1e-9 * picture.stamp)
                    )
                except RetinexError as error:
                    on_fault(message_fault(picture.topic, picture.recorded, error))
            yield Batch(messages, enhanced)


def picture_fields(picture: Frame, kind: str, original: Any) -> dict[str, Any]:
    encoding = encoding_of(picture)
    if kind == IMAGE:
        size = {"height": picture.shape[0], "width": picture.shape[1], "step": picture[0].nbytes}
        return size | {"encoding": encoding, "is_bigendian": 0, "data": picture.reshape(-1)}
    lossless = format_of(bytes(getattr(original, "data", b"")[:8])) in ("PNG", "TIFF")
    codec = "png" if lossless else "jpeg"
    payload = np.frombuffer(encode_image(picture, f".{codec}"), np.uint8)
    return {"format": f"{encoding}; {codec} compressed {encoding}", "data": payload}


def write_batches(batches: Iterable[Batch], writer: BagWriter, cameras: list[CameraTopics], on_fault: OnFault) -> None:
    repeated = {camera.info_source for camera in cameras if camera.repeat_info}
    relayed: dict[str, list[NewTopic]] = {}
    for camera in cameras:
        if camera.info and not camera.repeat_info:
            relayed.setdefault(camera.info_source, []).append(camera.info)
    latest_infos: dict[str, Any] = {}
    for messages, picture in batches:
        for channel, recorded, data in messages:
            writer.copy(channel, recorded, data, relayed.get(channel.topic, []))
            if channel.topic in repeated and channel.kind == CAMERA_INFO:
                try:
                    latest_infos[channel.topic] = writer.parsed(channel, data)
                except RetinexError as error:
                    on_fault(message_fault(channel.topic, recorded, error))
        if picture is None:
            continue
        camera = next(camera for camera in cameras if camera.source == picture.topic)
        header = picture.message.header
        latest = camera.repeat_info and latest_infos.get(camera.info_source)
        if camera.info and latest and (info := info_for_frame(latest, header, picture.frame)):
            writer.add(camera.info, picture.recorded, info)
        fields = picture_fields(picture.frame, camera.image.kind, picture.message)
        writer.add(camera.image, picture.recorded, writer.types.types[camera.image.kind](header=header, **fields))


def enhance_bag(
    source: Bag,
    target: Path,
    cameras: list[CameraTopics],
    settings: Settings,
    decoding: DecoderSettings,
    on_fault: OnFault,
    on_messages: Callable[[int], object],
) -> None:
    enhancers = {camera.source: Enhancer(settings) for camera in cameras}
    new_topics = [topic for camera in cameras for topic in (camera.image, camera.info) if topic]
    batches = enhance_batches(read_batches(source, cameras, decoding, on_fault), enhancers, on_fault)

    def counted(batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            yield batch
            on_messages(len(batch.messages))

    with writing(target, source, new_topics, on_fault) as writer, prefetch(batches) as enhanced:
        write_batches(counted(enhanced), writer, cameras, on_fault)
