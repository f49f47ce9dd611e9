"""Parsing a bag's images and calibrations. They are the same in every release, so it need not define them."""

from functools import cache
from typing import Any

from retinex_ros.errors import RetinexError, require
from retinex_ros.media.bags.storage import ROS1, Channel

CDR_HEADER_BYTES = 4


@cache
def message_types(*, ros1: bool = False) -> Any:
    types = require("rosbags.typesys")
    return types.get_typestore(types.Stores.ROS1_NOETIC if ros1 else types.Stores.ROS2_HUMBLE)


def parsed_with_size(types: Any, channel: Channel, data: bytes) -> tuple[Any, int]:
    """The message and the bytes that it takes. rosbags' own functions refuse any spare bytes after it."""
    try:
        definition = types.get_msgdef(channel.kind)
        if channel.serialization == ROS1:
            parse, start = definition.deserialize_ros1, 0
        else:
            parse = definition.deserialize_cdr_le if data[1] % 2 else definition.deserialize_cdr_be
            start = CDR_HEADER_BYTES
        message, size = parse(memoryview(data)[start:], 0, definition.cls, types)
    except Exception as error:  # rosbags lets the errors of struct, NumPy and its assertions through
        raise RetinexError(f"it is not a whole {channel.kind}") from error
    return message, start + size


def parsed(channel: Channel, data: bytes) -> Any:
    return parsed_with_size(message_types(ros1=channel.serialization == ROS1), channel, data)[0]


def as_cdr(channel: Channel, data: bytes) -> bytes:
    """As ROS 2 sends it, whichever ROS recorded it."""
    if channel.serialization != ROS1:
        return data
    size = parsed_with_size(message_types(ros1=True), channel, data)[1]
    return bytes(message_types().ros1_to_cdr(memoryview(data)[:size], channel.kind))


def message_fault(topic: str, recorded: int, error: Exception) -> str:
    return "{}, recorded at {}.{:09d}: {}".format(topic, *divmod(recorded, 10**9), error)
