"""A bag's messages, from all its files. Any shortfall is a fault."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from sqlite3 import DatabaseError
from tempfile import mkdtemp
from weakref import finalize

from retinex_ros.errors import RetinexError, one_line, require
from retinex_ros.media.bags import mcap, ros1, sqlite
from retinex_ros.media.bags.compression import ZSTD_START, decompressed, zstd_pieces
from retinex_ros.media.bags.folder import METADATA, Metadata, magic_of, read_metadata, storage_files, uncompressed_name
from retinex_ros.media.bags.storage import ROS1, Channel, Message, Storage, ros2_name
from retinex_ros.media.video import OnFault


def open_storage(path: Path, scratch: Path) -> Storage:
    """By its first bytes, whatever its name. `scratch` is an empty folder for any copy that it needs."""
    if magic_of(path) == ZSTD_START:
        # The storage itself will show where it breaks off.
        with (
            path.open("rb") as source,
            (scratch / "plain").open("wb") as copy,
            suppress(require("zstandard").ZstdError),
        ):
            copy.writelines(zstd_pieces(source))
        path = scratch / "plain"
    magic = magic_of(path)
    if magic == sqlite.MAGIC:
        return sqlite.SqliteStorage(path, scratch)
    if magic in (mcap.MAGIC, ros1.MAGIC):
        return mcap.McapStorage(path) if magic == mcap.MAGIC else ros1.Ros1Storage(path)
    raise ValueError("it is not SQLite, MCAP or ROS 1's format 2.0, or was cut short at its start")


def unpacked(channel: Channel, data: bytes) -> bytes:
    """rosbag2 may compress each message, and only metadata.yaml says so. No CDR message starts as zstd does."""
    return decompressed("zstd", data) if data[:4] == ZSTD_START and channel.serialization != ROS1 else data


class Bag:
    """The input is only ever read. Any copies go when this does."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise RetinexError(f"there is no bag at {path}")
        self.path = path
        self._scratch = mkdtemp(prefix="retinex_ros-")
        finalize(self, rmtree, self._scratch, ignore_errors=True)
        self._storages: dict[Path, Storage] = {}
        self._damage: list[tuple[Path, str]] = []
        metadata = read_metadata(path) if path.is_dir() else Metadata()
        files = storage_files(path, metadata.files) if path.is_dir() else [path]
        for file in files:
            self._open(file)
        self.notes = metadata.notes
        self._labelled: dict[Channel, Channel] = {}
        self.counts: Counter[Channel] = Counter()
        for storage in self._storages.values():
            for stored, count in storage.counts.items():
                kind = stored.kind or ros2_name(metadata.kinds.get(stored.topic, ""))
                self._labelled[stored] = stored._replace(kind=kind, qos=metadata.qos.get(stored.topic) or stored.qos)
                self.counts[self._labelled[stored]] += count
        self._check_against(metadata, files)
        if not self.counts.total() and (self._damage or not files):
            file, cause = self._damage[0] if self._damage else (path, "it has no .db3 or .mcap file")
            raise RetinexError(f"{file} is not a readable bag: {cause}")

    def count(self, topic: str) -> int:
        return sum(count for channel, count in self.counts.items() if channel.topic == topic)

    def messages(self, on_fault: OnFault, topics: Collection[str] | None = None) -> Iterator[Message]:
        """Of those topics or of all, file by file. Damage is reported after the last that can be read."""
        topics = {channel.topic for channel in self.counts} if topics is None else topics
        damage = dict(self._damage)
        for file, storage in self._storages.items():
            if not (left := sum(count for channel, count in storage.counts.items() if channel.topic in topics)):
                continue
            try:
                for channel, recorded, data in storage.messages(topics):
                    yield self._labelled[channel], recorded, unpacked(channel, data)
                    left -= 1
            except Exception as error:  # Damage surfaces as the error of whichever storage or codec meets it.
                damage.setdefault(file, one_line(error))
            if left > 0:
                damage.setdefault(file, f"{left} of its messages cannot be read")
        for file, cause in damage.items():
            on_fault(f"{file} is damaged: {cause}; what could be read was used")

    def _open(self, file: Path) -> None:
        try:
            self._storages[file] = storage = open_storage(file, Path(mkdtemp(dir=self._scratch)))
            cause = storage.damage
        except (EOFError, ValueError, LookupError, DatabaseError) as error:
            cause = one_line(error)
        if cause:
            self._damage.append((file, cause))

    def _check_against(self, metadata: Metadata, files: list[Path]) -> None:
        found = {uncompressed_name(file.name) for file in files}
        missing = [name for name in metadata.files if uncompressed_name(name) not in found]
        # Files that were only renamed still hold every message.
        if self.counts.total() < metadata.message_count or (missing and len(files) < len(metadata.files)):
            lack = f"{missing[0]} is missing" if missing else f"its files hold {self.counts.total()}"
            self._damage.append((self.path, f"its {METADATA} counts {metadata.message_count} messages, but {lack}"))
