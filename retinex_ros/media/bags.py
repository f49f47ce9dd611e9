"""Reading bags: rosbag2 in sqlite3 or MCAP, or ROS 1.

Only images and calibrations are parsed, and those are the same in every release. So a bag's own definitions are not
needed, and cannot keep it from opening.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from retinex_ros.errors import RetinexError, one_line, require
from retinex_ros.media.encodings import DEPTH_ENCODINGS
from retinex_ros.media.topics import CAMERA_INFO, COMPRESSED, COMPRESSED_IMAGE, IMAGE, beside

SUFFIXES = (".bag", ".db3", ".mcap")
# The namespaces of this package's own outputs.
OWN_OUTPUTS = ("enhanced", "keyframes", "refined")


class Record(NamedTuple):
    nanoseconds: int
    kind: str
    # As ROS 2 sends it, whichever ROS recorded it.
    serialized: bytes


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or (path.suffix in SUFFIXES and not path.is_dir())


def is_ros1(path: Path) -> bool:
    return path.suffix == ".bag" and not path.is_dir()


@cache
def message_types(*, ros1: bool = False) -> Any:
    types = require("rosbags.typesys")
    return types.get_typestore(types.Stores.ROS1_NOETIC if ros1 else types.Stores.ROS2_HUMBLE)


@contextmanager
def uri_safe_path(path: Path) -> Iterator[Path]:
    """rosbags gives SQLite a path as a URI without quoting it, so a link stands in for one with ?, # or % in it."""
    if not set("?#%") & set(str(path)):
        yield path
        return
    with TemporaryDirectory() as folder:
        link = Path(folder, f"link{path.suffix}" if path.is_file() else "link")
        link.symlink_to(path.resolve())
        yield link


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    if not path.exists():
        raise RetinexError(f"there is no bag at {path}")
    library = require("rosbags.rosbag1" if is_ros1(path) else "rosbags.rosbag2")
    try:
        with uri_safe_path(path) as safe_path, library.Reader(safe_path) as reader:
            yield reader
    except RetinexError:
        raise
    except Exception as error:  # Damage surfaces as the error of whichever storage or codec meets it.
        raise RetinexError(f"{path} is not a readable bag: {one_line(error)}") from error


def readable_messages(path: Path, on_fault: Callable[[str], None], topic: str = "") -> Iterator[tuple[Any, int, bytes]]:
    """Each connection, time of recording and message, of one topic or of all, up to any damage to the storage."""
    try:
        with reading(path) as reader:
            yield from reader.messages(reader.topics[topic].connections if topic else reader.connections)
    except RetinexError as error:
        on_fault(f"{error}; only what comes before the damage was read")


def message_fault(topic: str, recorded: int, error: Exception) -> str:
    return "{}, recorded at {}.{:09d}: {}".format(topic, *divmod(recorded, 10**9), error)


def parsed(path: Path, data: bytes, kind: str) -> Any:
    types = message_types(ros1=is_ros1(path))
    try:
        return (types.deserialize_ros1 if is_ros1(path) else types.deserialize_cdr)(data, kind)
    except Exception as error:  # rosbags lets the errors of struct, NumPy and its assertions through
        raise RetinexError(f"it is not a whole {kind}") from error


def stamp_of(message: Any) -> int:
    """In nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def is_depth(path: Path, reader: Any, topic: str) -> bool:
    for connection, _, data in reader.messages(reader.topics[topic].connections):
        try:
            message = parsed(path, data, connection.msgtype)
        except RetinexError:
            continue
        label = str(getattr(message, "encoding", None) or getattr(message, "format", ""))
        # Some drivers label their depth as a deep grey picture.
        return label.startswith(DEPTH_ENCODINGS) or (label.startswith("mono16") and "depth" in topic.lower())
    return False


def is_copy(topic: str, pictures: list[str]) -> bool:
    """Whether it is one of this package's outputs, or a compressed form of another topic."""
    namespace = beside(topic, "").rstrip("/").rpartition("/")[2]
    return namespace in OWN_OUTPUTS or (topic.endswith(COMPRESSED) and topic.removesuffix(COMPRESSED) in pictures)


def find_cameras(path: Path, wanted: Sequence[str] = ()) -> dict[str, str]:
    """Topics and their message types: those `wanted`, or else by name every picture that is not a copy of another."""
    with reading(path) as reader:
        kinds = {
            topic: str(entry.msgtype)
            for topic, entry in sorted(reader.topics.items())
            if entry.msgtype in (IMAGE, COMPRESSED_IMAGE) and entry.msgcount
        }
        if wanted:
            names = {topic.lstrip("/"): topic for topic in kinds}
            absent = [topic for topic in wanted if topic.lstrip("/") not in names]
            found = [] if absent else [names[topic.lstrip("/")] for topic in wanted]
        else:
            absent = ["camera"]
            found = [topic for topic in kinds if not is_depth(path, reader, topic)]
            found = [topic for topic in found if not is_copy(topic, found)] or found
    if not found:
        raise RetinexError(f"{path} has no {absent[0]} images; its image topics are: {', '.join(kinds) or 'none'}")
    return {topic: kinds[topic] for topic in found}


def find_camera(path: Path, wanted: str = "") -> tuple[str, str]:
    return next(iter(find_cameras(path, [wanted] if wanted else []).items()))


def camera_records(path: Path, topic: str) -> Iterator[Record]:
    """The topic's messages and its CameraInfo, in the order of recording."""
    with reading(path) as reader:
        info = (beside(topic, "camera_info"), CAMERA_INFO)
        connections = [each for each in reader.connections if each.topic == topic or (each.topic, each.msgtype) == info]
        for connection, nanoseconds, data in reader.messages(connections):
            converted = message_types().ros1_to_cdr(data, connection.msgtype) if is_ros1(path) else data
            yield Record(nanoseconds, connection.msgtype, bytes(converted))
