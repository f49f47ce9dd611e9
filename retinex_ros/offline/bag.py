"""A bag with every message as it was, and the enhanced topics beside them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import Settings
from retinex_ros.media import bags
from retinex_ros.media.bag_writer import BagWriter, NewTopic, writing
from retinex_ros.media.camera_info import info_for_frame
from retinex_ros.media.compressed import PNG_START
from retinex_ros.media.decoder import Decoder, DecoderSettings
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
    # Each is a connection, the time of recording and the bytes. Any frame is the last one's.
    messages: list[tuple[Any, int, bytes]]
    parsed: Any = None
    frame: Frame | None = None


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


def plan_topics(path: Path, wanted: list[str], *, raw: bool) -> list[CameraTopics]:
    kinds = bags.find_cameras(path, wanted)
    cameras = []
    with bags.reading(path) as reader:
        topics = reader.topics
        for topic, name in output_names(kinds, topics).items():
            compressed = kinds[topic] == COMPRESSED_IMAGE and not raw
            image = NewTopic(name + COMPRESSED, COMPRESSED_IMAGE) if compressed else NewTopic(name, IMAGE)
            camera = CameraTopics(topic, image)
            info = topics.get(info_source := beside(topic, "camera_info"))
            if info and info.msgtype == CAMERA_INFO and info.msgcount:
                seldom = 2 * info.msgcount <= topics[topic].msgcount
                new_info = NewTopic(beside(name, "camera_info"), CAMERA_INFO)
                camera = CameraTopics(topic, image, info_source, new_info, repeat_info=seldom)
            cameras.append(camera)
    return cameras


def read_batches(
    path: Path, cameras: list[CameraTopics], settings: DecoderSettings, on_fault: OnFault
) -> Iterator[Batch]:
    decoders = {camera.source: Decoder(settings) for camera in cameras}
    messages = []
    size = 0
    for message in bags.readable_messages(path, on_fault):
        connection, recorded, data = message
        messages.append(message)
        batch, size = Batch(messages), size + len(data)
        if decoder := decoders.get(connection.topic):
            try:
                parsed = bags.parsed(path, data, connection.msgtype)
                batch = Batch(messages, parsed, decoder.decode(parsed))
            except RetinexError as error:
                on_fault(bags.message_fault(connection.topic, recorded, error))
        if decoder or len(messages) >= BATCH_MESSAGES or size >= BATCH_BYTES:
            yield batch
            messages, size = [], 0
    yield Batch(messages)


def enhance_batches(batches: Iterable[Batch], enhancers: dict[str, Enhancer], on_fault: OnFault) -> Iterator[Batch]:
    with prefetch(batches) as read:
        for batch in read:
            picture = None
            if batch.frame is not None:
                connection, recorded, _ = batch.messages[-1]
                try:
                    seconds = 1e-9 * (bags.stamp_of(batch.parsed) or recorded)
                    picture = enhancers[connection.topic].enhance(batch.frame, seconds)
                except RetinexError as error:
                    on_fault(bags.message_fault(connection.topic, recorded, error))
            yield batch._replace(frame=picture)


def picture_fields(picture: Frame, kind: str, original: Any) -> dict[str, Any]:
    encoding = encoding_of(picture)
    if kind == IMAGE:
        size = {"height": picture.shape[0], "width": picture.shape[1], "step": picture[0].nbytes}
        return size | {"encoding": encoding, "is_bigendian": 0, "data": picture.reshape(-1)}
    codec = "png" if bytes(original.data[: len(PNG_START)]) == PNG_START else "jpeg"
    payload = np.frombuffer(encode_image(picture, f".{codec}"), np.uint8)
    return {"format": f"{encoding}; {codec} compressed {encoding}", "data": payload}


def write_batches(
    batches: Iterable[Batch], writer: BagWriter, cameras: list[CameraTopics], path: Path, on_fault: OnFault
) -> None:
    latest_infos: dict[str, Any] = {}
    for batch in batches:
        for connection, recorded, data in batch.messages:
            writer.copy(connection, recorded, data)
            for camera in cameras:
                if camera.info and connection.topic == camera.info_source and not camera.repeat_info:
                    writer.add(camera.info, recorded, data)
                elif camera.info and connection.topic == camera.info_source:
                    try:
                        latest_infos[camera.source] = bags.parsed(path, data, CAMERA_INFO)
                    except RetinexError as error:
                        on_fault(bags.message_fault(connection.topic, recorded, error))
        if batch.frame is None:
            continue
        camera = next(camera for camera in cameras if camera.source == connection.topic)
        header = batch.parsed.header
        latest = latest_infos.get(camera.source)
        if camera.info and latest and (info := info_for_frame(latest, header, batch.frame)):
            writer.add(camera.info, recorded, writer.serialized(CAMERA_INFO, info))
        kind = camera.image.kind
        message = writer.types.types[kind](header=header, **picture_fields(batch.frame, kind, batch.parsed))
        writer.add(camera.image, recorded, writer.serialized(kind, message))


def enhance_bag(
    source: Path,
    target: Path,
    cameras: list[CameraTopics],
    settings: Settings,
    decoding: DecoderSettings,
    on_fault: OnFault,
    on_messages: Callable[[int], object],
) -> None:
    """Both are ROS 1 bags, or both ROS 2."""
    enhancers = {camera.source: Enhancer(settings) for camera in cameras}
    new_topics = [topic for camera in cameras for topic in (camera.image, camera.info) if topic]
    batches = enhance_batches(read_batches(source, cameras, decoding, on_fault), enhancers, on_fault)

    def counted(batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            yield batch
            on_messages(len(batch.messages))

    with writing(target, source, new_topics) as writer, prefetch(batches) as enhanced:
        write_batches(counted(enhanced), writer, cameras, source, on_fault)
