"""Reading a camera from a bag: rosbag2 in sqlite3 or MCAP, or ROS 1."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from retinex_ros.errors import RetinexError, one_line, require
from retinex_ros.media.encodings import DEPTH_ENCODINGS
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, beside

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys.store import Typestore

SUFFIXES = (".bag", ".db3", ".mcap")


class Record(NamedTuple):
    nanoseconds: int
    kind: str
    # As ROS 2 sends it, whichever ROS recorded it.
    serialized: bytes


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or path.suffix in SUFFIXES


@cache
def ros2_types() -> "Typestore":
    types = require("rosbags.typesys")
    store: Typestore = types.get_typestore(types.Stores.ROS2_HUMBLE)
    return store


@contextmanager
def reading(path: Path) -> Iterator["AnyReader"]:
    if not path.exists():
        raise RetinexError(f"there is no bag at {path}")
    try:
        # Humble's bags hold no message definitions.
        with require("rosbags.highlevel").AnyReader([path], default_typestore=ros2_types()) as reader:
            yield reader
    except RetinexError:
        raise
    except Exception as error:  # Damage surfaces as the error of whichever storage or codec meets it.
        raise RetinexError(f"{path} is not a readable bag: {one_line(error)}") from error


def parsed(reader: "AnyReader", data: bytes, kind: str) -> Any:
    try:
        return reader.deserialize(data, kind)
    except Exception as error:  # rosbags lets the errors of struct, NumPy and its assertions through
        raise RetinexError(f"it is not a whole {kind}") from error


def stamp_of(message: Any) -> int:
    """In nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def is_depth(reader: "AnyReader", topic: str) -> bool:
    for connection, _, data in reader.messages(reader.topics[topic].connections):
        message = reader.deserialize(data, connection.msgtype)
        return str(getattr(message, "encoding", None) or getattr(message, "format", "")).startswith(DEPTH_ENCODINGS)
    return False


def find_camera(path: Path, wanted: str = "") -> tuple[str, str]:
    """The topic and its message type: `wanted`, or else the first by name that is not a depth image."""
    with reading(path) as reader:
        kinds = {
            topic: str(entry.msgtype)
            for topic, entry in sorted(reader.topics.items())
            if entry.msgtype in (IMAGE, COMPRESSED_IMAGE) and entry.msgcount
        }
        for topic, kind in kinds.items():
            if topic.lstrip("/") == wanted.lstrip("/") if wanted else not is_depth(reader, topic):
                return topic, kind
    raise RetinexError(f"{path} has no {wanted or 'camera'} images; its image topics are: {', '.join(kinds) or 'none'}")


def camera_records(path: Path, topic: str) -> Iterator[Record]:
    """The topic's messages and its CameraInfo, in the order of recording."""
    with reading(path) as reader:
        info = (beside(topic, "camera_info"), CAMERA_INFO)
        connections = [each for each in reader.connections if each.topic == topic or (each.topic, each.msgtype) == info]
        for connection, nanoseconds, data in reader.messages(connections):
            converted = data if reader.is2 else ros2_types().ros1_to_cdr(data, connection.msgtype)
            yield Record(nanoseconds, connection.msgtype, bytes(converted))
