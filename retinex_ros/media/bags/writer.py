"""Writing a bag that has another bag's topics, and some more."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from retinex_ros.errors import RetinexError
from retinex_ros.files import DRAFT, atomic_write, flushing, remove
from retinex_ros.media.bags.conversion import Convert, converted, described
from retinex_ros.media.bags.folder import METADATA
from retinex_ros.media.bags.formats import AddChannel, mcap_file, ros1_file, sqlite_folder
from retinex_ros.media.bags.messages import message_fault, message_types, parsed
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.bags.storage import CDR, ROS1, Channel
from retinex_ros.media.video import OnFault

BAG_FILE = re.compile(r"metadata\.yaml|.*\.(db3|mcap)(\.zstd|-shm|-wal)?")


class NewTopic(NamedTuple):
    name: str
    kind: str


class BagWriter:
    def __init__(
        self, add: AddChannel, like: Bag, new_topics: list[NewTopic], on_fault: OnFault, *, ros1: bool
    ) -> None:
        self._ros1, self._on_fault = ros1, on_fault
        self.types = message_types(ros1=ros1)
        self._conversions: dict[Channel, Convert] = {}
        self._copies = {original: add(self._copy_of(original)) for original in like.counts}
        self._new = {topic: add(described(*topic, self.types, ros1=ros1)) for topic in new_topics}

    def _copy_of(self, original: Channel) -> Channel:
        if (original.serialization == ROS1) != self._ros1:
            if conversion := converted(original):
                copy, self._conversions[original] = conversion
                return copy
            # Only a ROS 1 bag cannot say how a topic is serialized.
            if self._ros1:
                self._on_fault(f"{original.topic} is copied unconverted: {original.kind} has no usable definition")
        elif not self._ros1 and not original.definition and original.kind in self.types.fielddefs:
            # Humble records no definitions, so only a robot's own types stay without one.
            standard = described(original.topic, original.kind, self.types, ros1=False)
            return standard._replace(serialization=original.serialization, qos=original.qos)
        return original if original.definition else original._replace(definition_format="")

    def copy(self, original: Channel, recorded: int, data: bytes, also_to: list[NewTopic]) -> None:
        if convert := self._conversions.get(original):
            try:
                data = convert(data)
            except RetinexError as error:
                self._on_fault(f"{message_fault(original.topic, recorded, error)}, so it is copied unconverted")
        self._copies[original](recorded, data)
        for topic in also_to:
            self._new[topic](recorded, data)

    def parsed(self, original: Channel, data: bytes) -> Any:
        """As the type of the ROS that is written."""
        convert = self._conversions.get(original, bytes)
        return parsed(original._replace(serialization=ROS1 if self._ros1 else CDR), convert(data))

    def add(self, topic: NewTopic, recorded: int, message: Any) -> None:
        """Its header may be either ROS's."""
        if self._ros1 and not hasattr(message.header, "seq"):
            message.header.seq = 0
        serialize = self.types.serialize_ros1 if self._ros1 else self.types.serialize_cdr
        self._new[topic](recorded, serialize(message, topic.kind))


def check_replaceable(target: Path) -> None:
    if target.is_dir() and (others := [path.name for path in target.iterdir() if not BAG_FILE.fullmatch(path.name)]):
        raise RetinexError(f"{target} holds {others[0]}, which is no part of a bag, so it cannot be replaced")
    if target.is_dir() and any(target.iterdir()) and not (target / METADATA).is_file():
        raise RetinexError(f"{target} is a folder of recordings, not one bag, so it cannot be replaced")


@contextmanager
def uri_safe_path(folder: Path) -> Iterator[Path]:
    """rosbags gives SQLite a path as a URI without quoting it, so a link stands in for one with ?, # or % in it."""
    if not set("?#%") & set(str(folder)):
        yield folder
        return
    with TemporaryDirectory() as parent:
        link = Path(parent, "link")
        link.symlink_to(folder.resolve())
        yield link


@contextmanager
def writing(target: Path, like: Bag, new_topics: list[NewTopic], on_fault: OnFault) -> Iterator[BagWriter]:
    """The bag appears once the block ends well: as one file if it is named .bag, .db3 or .mcap, or else as a folder."""
    suffix = "" if target.is_dir() and target.suffix.lower() == ".bag" else target.suffix.lower()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=DRAFT, dir=target.parent) as name, uri_safe_path(Path(name)) as folder:
        path = folder / re.sub(r"[^\w-]", "_", target.stem)
        ros2_format = mcap_file if suffix == ".mcap" else sqlite_folder
        with flushing(folder), ros1_file(path) if suffix == ".bag" else ros2_format(path, like.notes) as add:
            yield BagWriter(add, like, new_topics, on_fault, ros1=suffix == ".bag")
        with atomic_write(target) as draft:
            (next(path.glob("*.db3")) if suffix == ".db3" else path).rename(draft)
            if target.is_dir() or draft.is_dir():
                remove(target)
