"""What a power cut leaves, and labels that are wrong."""

import shutil
import sqlite3
import struct
from contextlib import closing

import mcap.writer
import numpy as np
import pytest
import yaml
import zstandard
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rosbags import rosbag1, rosbag2

from retinex_ros import RetinexError
from retinex_ros.media.bags.folder import is_bag
from retinex_ros.media.bags.reader import Bag

RANDOM = np.random.default_rng(0)
# Some fit in one of SQLite's pages, and some take several.
MESSAGES = [
    (f"/topic{index % 2}", 1000 + index, b"\0\1\0\0" + RANDOM.integers(1, 256, size, np.uint8).tobytes())
    for index, size in enumerate(RANDOM.choice([20, 300, 5000, 11_000], 60))
]
KIND = "mine_msgs/msg/Gas"


def write_with_rosbags(writer, messages, **labels):
    with writer:
        connections = {
            topic: writer.add_connection(topic, KIND, msgdef="", **labels) for topic in ("/topic0", "/topic1")
        }
        for topic, recorded, data in messages:
            writer.write(connections[topic], recorded, data)


def write_sqlite(path, messages=MESSAGES):
    write_with_rosbags(rosbag2.Writer(folder := path.with_name(f"{path.stem}_bag"), version=8), messages, rihs01="x")
    return next(folder.glob("*.db3")).rename(path)


def write_ros1(path, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 30_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    write_with_rosbags(writer, MESSAGES, md5sum="x")


def write_mcap(path, compression="NONE", **options):
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file, 30_000, mcap.writer.CompressionType[compression], **options)
        writer.start("another profile")
        schema = writer.register_schema(KIND, "unknown", b"\xff")
        channels = {topic: writer.register_channel(topic, "cdr", schema) for topic in ("/topic0", "/topic1")}
        for topic, recorded, data in MESSAGES:
            writer.add_message(channels[topic], recorded, data, recorded)
        writer.finish()


WRITERS = {
    "sqlite3": write_sqlite,
    "mcap": write_mcap,
    "mcap without chunks": lambda path: write_mcap(path, use_chunking=False),
    "mcap zstd": lambda path: write_mcap(path, "ZSTD"),
    "mcap lz4": lambda path: write_mcap(path, "LZ4"),
    "ros1": write_ros1,
    "ros1 bz2": lambda path: write_ros1(path, "BZ2"),
    "ros1 lz4": lambda path: write_ros1(path, "LZ4"),
    "sqlite3 zstd": lambda path: path.write_bytes(zstandard.compress(write_sqlite(path).read_bytes())),
}


def read(path):
    faults = []
    return [(channel.topic, recorded, data) for channel, recorded, data in Bag(path).messages(faults.append)], faults


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("storage", WRITERS)
def test_a_bag_that_is_cut_at_any_byte_gives_its_whole_messages_and_says_so(tmp_path, storage):
    WRITERS[storage](path := tmp_path / "recording.ANY")
    whole = path.read_bytes()
    assert is_bag(path)
    assert read(path) == (MESSAGES, [])
    # Compression holds back a block of up to 128 kB. SQLite puts a row's start on a page that it may move later.
    slack = {"sqlite3": 50_000, "sqlite3 zstd": 190_000}.get(storage, 45_000 if storage[-3:] in "bz2 lz4 zstd" else 0)
    ends = [whole.find(data[-16:]) + 16 for _, _, data in MESSAGES]
    if slack:
        ends = np.cumsum([len(data) + 300 for _, _, data in MESSAGES]) + slack

    @given(cut=st.integers(0, len(whole) - 1), zeros=st.sampled_from([0, 0, 8192]))
    @example(cut=len(whole) - 1, zeros=0)
    @example(cut=int(ends[20]) % len(whole), zeros=0)
    @settings(max_examples=60)
    def check(cut, zeros):
        path.write_bytes(whole[:cut] + bytes(zeros))
        try:
            found, faults = read(path)
        except RetinexError as error:
            found, faults = [], [str(error)]
        assert found == [message for message in MESSAGES if message in found]
        assert all(message in found for message, end in zip(MESSAGES, ends, strict=True) if end <= cut)
        assert found == MESSAGES or str(path) in faults[0]

    check()


def test_a_cut_sqlite_file_gives_the_rows_that_its_tree_no_longer_reaches(tmp_path):
    messages = [("/topic0", index, bytes([1 + index % 255]) * 3000) for index in range(1200)]
    whole = write_sqlite(path := tmp_path / "a.db3", messages).read_bytes()
    path.write_bytes(whole[: whole.index(messages[200][2]) + 10])
    assert read(path)[0] == messages[:200]


def test_an_active_ros_1_bag_gives_its_open_chunk(tmp_path):
    write_with_rosbags(rosbag1.Writer(path := tmp_path / "a.bag.active"), MESSAGES, md5sum="x")
    data = bytearray(path.read_bytes())
    struct.pack_into("<Q", data, data.index(b"index_pos=") + 10, 0)
    # The recorder fills in a chunk's two lengths when it closes the chunk.
    struct.pack_into("<Q", data, data.index(b"size=") + 5, 0)
    path.write_bytes(data[: data.index(MESSAGES[50][2]) + 9])
    found, faults = read(path)
    assert (found, len(faults)) == (MESSAGES[:50], 1)


def test_a_killed_recorders_log_is_read_and_left_as_it_was(tmp_path):
    (live := tmp_path / "live").mkdir()
    write_sqlite(tmp_path / "a.db3", MESSAGES[:10]).rename(live / "a_0.db3")
    with closing(sqlite3.connect(live / "a_0.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for topic, recorded, data in MESSAGES[10:]:
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (int(topic[-1]) + 1, recorded, data))
        killed = shutil.copytree(live, tmp_path / "killed")
    before = files_of(killed)
    assert read(killed) == read(killed / "a_0.db3") == (MESSAGES, [])
    assert files_of(killed) == before


@pytest.fixture
def split(tmp_path):
    (folder := tmp_path / "shift").mkdir()
    for number, start in ((9, 0), (10, 30)):
        write_sqlite(tmp_path / f"shift_{number}.db3", MESSAGES[start : start + 30]).rename(
            folder / f"shift_{number}.db3"
        )
    return folder


def describe(folder, **stated):
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": stated}))


@pytest.mark.parametrize("listed", [None, ["shift_9.db3"], ["shift/shift_9.db3", "shift/shift_10.db3"]])
@pytest.mark.parametrize("kept", [0, 0.9])
def test_a_split_bag_whose_last_file_is_cut_gives_the_rest(split, listed, kept):
    if listed:
        describe(split, relative_file_paths=listed)
    whole = (split / "shift_10.db3").read_bytes()
    (split / "shift_10.db3").write_bytes(whole[: round(kept * len(whole))])
    found, (fault,) = read(split)
    assert found[: 50 if kept else None] == MESSAGES[: 50 if kept else 30]
    assert "shift_10.db3" in fault


@pytest.mark.parametrize(
    "stated",
    [
        {"version": 99, "storage_identifier": "mcap", "compression_mode": "FILE", "compression_format": "lzma"},
        {"relative_file_paths": ["renamed_0.db3", "renamed_1.db3"], "message_count": 60},
        {"relative_file_paths": 7, "message_count": "many", "topics_with_message_count": [None], "custom_data": []},
        {"topics_with_message_count": [{"topic_metadata": {"name": "/topic0", "offered_qos_profiles": "- depth: 1"}}]},
    ],
)
def test_wrong_labels_lose_nothing(split, stated):
    describe(split, **stated)
    assert read(split) == (MESSAGES, [])
    (split / "metadata.yaml").write_bytes(b"{\0\xff")
    assert read(split) == (MESSAGES, [])


def test_fewer_messages_than_were_recorded_is_a_fault(split):
    describe(split, message_count=61)
    assert "counts 61 messages" in read(split)[1][0]
    describe(split, relative_file_paths=["shift_8.db3", "shift_9.db3", "shift_10.db3"])
    assert "shift_8.db3 is missing" in read(split)[1][0]
