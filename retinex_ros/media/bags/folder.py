"""Which files make up a bag, and what its metadata.yaml adds to them."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from retinex_ros.errors import require
from retinex_ros.media.bags import mcap, ros1, sqlite
from retinex_ros.media.bags.compression import ZSTD_START
from retinex_ros.media.bags.storage import text
from retinex_ros.media.images import is_image, natural_order

METADATA = "metadata.yaml"
SUFFIXES = (".bag", ".db3", ".mcap")
STORAGE_NAME = re.compile(r"[^.].*\.(db3|mcap)(\.zstd)?", re.IGNORECASE)
MAGICS = (mcap.MAGIC, ros1.MAGIC, sqlite.MAGIC, ZSTD_START)


def magic_of(path: Path) -> bytes:
    """Empty if the file starts as no storage does."""
    with path.open("rb") as file:
        start = file.read(max(map(len, MAGICS)))
    return next(filter(start.startswith, MAGICS), b"")


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in SUFFIXES or (path.is_file() and bool(magic_of(path)))
    files = list(path.iterdir())
    described, stored = path / METADATA in files, any(STORAGE_NAME.fullmatch(file.name) for file in files)
    # A folder of images may have a stray recording in it, or notes of that name.
    return (described and stored) or ((described or stored) and not any(map(is_image, files)))


def entry(document: Any, key: str, kind: type) -> Any:
    """Empty if it is missing, or is not of that kind."""
    value = document.get(key) if isinstance(document, dict) else None
    return value if isinstance(value, kind) else kind()


@dataclass
class Metadata:
    files: list[str] = field(default_factory=list)
    message_count: int = 0
    # By topic. Players go by these, so a user may have edited them.
    qos: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


def read_metadata(folder: Path) -> Metadata:
    yaml = require("ruamel.yaml", package="rosbags")
    try:
        stated = entry(yaml.YAML(typ="safe").load(folder / METADATA), "rosbag2_bagfile_information", dict)
    except (OSError, ValueError, yaml.YAMLError):
        return Metadata()
    files = [PurePath(text(name)).name for name in entry(stated, "relative_file_paths", list)]
    notes = {text(key): str(value) for key, value in entry(stated, "custom_data", dict).items()}
    metadata = Metadata(files, entry(stated, "message_count", int), notes=notes)
    for listed in entry(stated, "topics_with_message_count", list):
        topic = entry(listed, "topic_metadata", dict)
        name, qos = entry(topic, "name", str), topic.get("offered_qos_profiles") or ""
        metadata.qos[name] = qos if isinstance(qos, str) else json.dumps(qos, default=str, skipkeys=True)
        metadata.kinds[name] = entry(topic, "type", str)
    return metadata


def uncompressed_name(name: str) -> str:
    return name.removesuffix(".zstd")


def series_of(name: str) -> str:
    return re.sub(r"_\d+(?=\.\w+$)", "_", uncompressed_name(name))


def storage_files(folder: Path, listed: list[str]) -> list[Path]:
    """Those listed, and the rest of their series, which `ros2 bag reindex` leaves out if they are cut. Else all."""
    files = {path.name: path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")}
    series = {series_of(name) for name in listed if name in files}
    names = [name for name in files if series_of(name) in series]
    names = names or [name for name, path in files.items() if STORAGE_NAME.fullmatch(name) or magic_of(path)]
    # A recorder that died while it compressed a file leaves it twice, and so does a player that unpacked one.
    preferred_last = sorted(names, key=lambda name: (name in listed, name == uncompressed_name(name)))
    return sorted({uncompressed_name(name): files[name] for name in preferred_last}.values(), key=natural_order)
