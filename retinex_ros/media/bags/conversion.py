"""A channel and its messages in the form that the other ROS takes."""

import io
import re
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

from retinex_ros.errors import RetinexError, require
from retinex_ros.media.bags.messages import message_types, parsed_with_size
from retinex_ros.media.bags.storage import CDR, ROS1, Channel, text
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE

Convert = Callable[[bytes], bytes]
TRANSIENT_LOCAL = 1


def qos_of(channel: Channel) -> list[Any]:
    """rosbags' profiles, or none if the label cannot be understood."""
    if channel.latching and not channel.qos:
        return list(require("rosbags.convert.converter").LATCH)
    try:
        return list(require("rosbags.rosbag2.metadata").parse_qos(channel.qos))
    except Exception:  # It lets the errors of any wrong shape through.
        return []


def own_types(channel: Channel) -> Any:
    """A store of the types in the channel's definition, or of the standard ones if it has none that can be used."""
    typesys, definition = require("rosbags.typesys"), text(channel.definition)
    types = typesys.get_typestore(typesys.Stores.EMPTY)
    # Its parser lets the errors of its assertions through.
    with suppress(Exception):
        idl_parts = re.split(r"={80}\nIDL: .*\n", definition)[1:]
        parts = [*map(typesys.get_types_from_idl, idl_parts)] or [typesys.get_types_from_msg(definition, channel.kind)]
        for part in parts:
            types.register(part)
        if definition:
            types.get_msgdef(channel.kind)
            return types
    return message_types(ros1=channel.serialization == ROS1)


def described(topic: str, kind: str, types: Any, *, ros1: bool) -> Channel:
    """A channel with the definition that `types` has."""
    definition, md5 = types.generate_msgdef(kind, ros_version=1 if ros1 else 2)
    if ros1:
        return Channel(topic, kind, ROS1, definition.encode(), "ros1msg", md5)
    return Channel(topic, kind, CDR, definition.encode(), "ros2msg", types.hash_rihs01(kind))


def converted(channel: Channel) -> tuple[Channel, Convert] | None:
    """From ROS 1 to ROS 2, or the reverse. None if the type is unknown."""
    typesys, library = require("rosbags.typesys"), require("rosbags.convert.converter")
    to_ros1 = channel.serialization != ROS1
    kind = library.STATIC_MSGTYPE_RENAMES.get(channel.kind, channel.kind)
    standard = message_types(ros1=to_ros1)
    # A camera's messages are read by the standard definitions, so they are converted by them too.
    of_camera = channel.kind in (IMAGE, COMPRESSED_IMAGE, CAMERA_INFO)
    source = message_types(ros1=not to_ros1) if of_camera else own_types(channel)
    try:
        target = standard
        if kind not in standard.fielddefs:
            target = typesys.get_typestore(typesys.Stores.EMPTY)
            target.register({**source.fielddefs, kind: source.fielddefs[channel.kind], **standard.fielddefs})
        with redirect_stdout(io.StringIO()):
            convert = library.generate_message_converter(
                source, target, channel.kind, kind, {}, src_is2=to_ros1, dst_is2=not to_ros1
            )
        new = described(channel.topic, kind, target, ros1=to_ros1)
    except (typesys.TypesysError, KeyError, AssertionError):
        return None

    def convert_whole(data: bytes) -> bytes:
        # After any other type, spare bytes may be fields that a wrong definition has left out.
        size = parsed_with_size(source, channel, data)[1] if of_camera else len(data)
        try:
            return bytes(convert(memoryview(data)[:size]))
        except Exception as error:  # such as a number that the other ROS's field cannot hold
            raise RetinexError(f"it cannot be converted for the other ROS: {error}") from error

    latched = any(profile.durability.value == TRANSIENT_LOCAL for profile in qos_of(channel))
    return new._replace(latching=int(latched)), convert_whole
