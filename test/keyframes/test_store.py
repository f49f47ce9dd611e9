import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinex_ros import RetinexError
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.store import ORIGINAL, RECORD, REFINEMENT, UNMERGED, Store

from support import CHECKOUT, noise

KEYFRAME = Keyframe(noise(16, 24, 3, top=65536), Origin(5_000_000_007, "front", "/camera"), noise(16, 24, 3))


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@settings(max_examples=40)
@given(
    stamp=st.none() | st.integers(-(2**31) * 10**9, 2**31 * 10**9 - 1),
    text=st.text() | st.sampled_from(["../../outside", "/etc/passwd", "a\0b", "é" * 999, "𠀀" * 99, ".", "\udcff"]),
)
def test_any_header_comes_back_whole_from_inside_the_store(stamp, text):
    with tempfile.TemporaryDirectory() as folder:
        store, keyframe = Store(Path(folder, "a", "store")), KEYFRAME._replace(origin=Origin(stamp, text, text))
        name = store.add(keyframe)
        assert store.names() == [name]
        assert {path.parent.parent for path in Path(folder).rglob("*") if path.is_file()} == {store.path}
        read = store.read(name)
    assert read.origin == keyframe.origin
    np.testing.assert_array_equal(read.original, keyframe.original)
    np.testing.assert_array_equal(read.unmerged, keyframe.unmerged)


def test_equal_stamps_are_kept_apart_and_equal_keyframes_once(store):
    others = [KEYFRAME._replace(original=noise(16, 24)), KEYFRAME._replace(origin=Origin(5_000_000_007, "rear", ""))]
    names = [store.add(keyframe) for keyframe in (KEYFRAME, *others, KEYFRAME)]
    assert store.names() == sorted(names[:3])


def test_a_keyframe_that_came_by_topic_gains_its_unmerged_frame_from_the_robots_store(store, tmp_path):
    robot = Store(tmp_path / "robot")
    name = store.add(Keyframe(KEYFRAME.original, KEYFRAME.origin._replace(source="/keyframes/image")))
    store.copy_from(robot, robot.add(KEYFRAME))
    assert store.names() == [name]
    np.testing.assert_array_equal(store.image(name, UNMERGED), KEYFRAME.unmerged)


def test_the_cap_stops_adding_and_deletes_nothing(store):
    name = store.add(KEYFRAME, cap=6000)
    with pytest.raises(RetinexError, match=r"cap of 0\.006 MB"):
        store.add(KEYFRAME._replace(origin=Origin(6, "", "")), cap=6000)
    assert [path.name for path in store.path.iterdir()] == [name]


@settings(max_examples=60)
@given(
    file=st.sampled_from([ORIGINAL, UNMERGED, RECORD]), place=st.floats(0, 0.98), byte=st.none() | st.integers(0, 255)
)
def test_a_damaged_file_is_refused_and_never_misread(file, place, byte):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        path = store.path / (name := store.add(KEYFRAME)) / file
        contents, index = path.read_bytes(), int(place * path.stat().st_size)
        path.write_bytes(contents[:index] + (b"" if byte is None else bytes([byte]) + contents[index + 1 :]))
        try:
            read = store.read(name)
        except RetinexError:
            return
    assert read.origin[:2] == KEYFRAME.origin[:2]
    np.testing.assert_array_equal(read.original, KEYFRAME.original)
    np.testing.assert_array_equal(read.unmerged, KEYFRAME.unmerged)


def test_a_newer_format_is_refused(store):
    path = store.path / (name := store.add(KEYFRAME)) / RECORD
    path.write_text(json.dumps(json.loads(path.read_text()) | {"retinex_ros.format": 2}))
    with pytest.raises(RetinexError, match="upgrade retinex_ros"):
        store.read(name)


def test_a_store_of_format_1_opens(tmp_path):
    store = Store(shutil.copytree(CHECKOUT / "test/keyframes/format_1", tmp_path / "store"))
    (name,) = store.names()
    keyframe = store.read(name)
    assert (keyframe.name, keyframe.origin) == (name, KEYFRAME.origin)
    assert (keyframe.original.dtype, keyframe.unmerged.shape) == (np.uint16, (16, 24, 3))
    assert store.holds(name, REFINEMENT)


def test_only_old_drafts_are_cleared_away(store):
    for name in (".draft-old", ".draft-new", "notes"):
        (store.path / name).mkdir(parents=True)
    for name in (".draft-old", "notes"):
        os.utime(store.path / name, (0, 0))
    store.create()
    assert sorted(path.name for path in store.path.iterdir()) == [".draft-new", "notes"]


def test_one_refiner_at_a_time(store):
    with store.refining(), pytest.raises(RetinexError, match="another process"), Store(store.path).refining():
        pass


def test_a_keyframe_that_arrives_by_two_routes_at_once_is_stored_once(store):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(store.add, [KEYFRAME] * 4)) == {path.name for path in store.path.iterdir()}
