import os
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from retinex_ros.keyframes.store import Store

from sequences import error, noisy, pan
from support import compressed_of, decode, message_of, play, stamped


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def trigger(rig):
    return rig.call(Trigger, "keyframes/trigger")


def test_a_moving_camera_gives_merged_keyframes_on_the_topic_and_in_the_store(rig, store):
    node, received = (
        rig.start("keyframe_node", keyframe_store=store.path, min_interval=1),
        rig.listen("keyframes/image"),
    )
    clean = pan(60)
    frames = noisy(clean, sigma=3)
    images = stamped(map(message_of, frames))
    play(rig, rig.camera(), images, watching="keyframes/image")
    rig.wait_until(lambda: len(received) == 2)
    assert len(store.names()) == 2
    for message, name in zip(received, store.names(), strict=True):
        index, keyframe = [image.header for image in images].index(message.header), store.read(name)
        assert message.encoding == "bgr16"
        np.testing.assert_array_equal(keyframe.original, decode(message))
        np.testing.assert_array_equal(keyframe.unmerged, frames[index])
        assert error(keyframe.original, clean[index]) < 0.7 * error(frames[index], clean[index])
    assert "libtorch" not in Path(f"/proc/{node.popen.pid}/maps").read_text()
    assert os.getpriority(os.PRIO_PROCESS, node.popen.pid) >= 10
    assert node.stop() == 0


def test_a_parked_robot_makes_a_keyframe_only_when_triggered(rig, store):
    rig.start("keyframe_node", keyframe_store=store.path, min_interval=0, input="eye/compressed")
    refusal = trigger(rig)
    assert (refusal.success, "no recent frame" in refusal.message) == (False, True)
    images = stamped(compressed_of(frame[..., 0] * np.uint16(257), ".png") for frame in noisy(pan(20, speed=0)))
    play(rig, rig.camera("eye/compressed", CompressedImage), images)
    assert store.names() == []
    reply = trigger(rig)
    (name,) = store.names()
    assert (reply.success, reply.message) == (True, str(store.path / name))
    assert store.read(name).unmerged.dtype == np.uint16


def test_at_its_cap_it_says_so_keeps_what_it_has_and_still_publishes(rig, store):
    node = rig.start("keyframe_node", keyframe_store=store.path, min_interval=0, store_cap_mb=0.2)
    received, reports = rig.listen("keyframes/image"), rig.diagnostics()
    play(rig, rig.camera(), stamped(map(message_of, noisy(pan(50)))), watching="keyframes/image")
    rig.wait_until(lambda: len(received) >= 2 and reports and "cap of 0.2 MB" in reports[-1].message)
    assert (reports[-1].level, reports[-1].stored_keyframes) == (DiagnosticStatus.ERROR, "1")
    np.testing.assert_array_equal(store.read(*store.names()).original, decode(received[0]))
    assert "at its cap" in node.log


@pytest.mark.parametrize(
    ("parameters", "words"),
    [({"input": "keyframes/image"}, "both the input"), ({"keyframe_store": "/dev/null/store"}, "/dev/null/store")],
)
def test_a_bad_parameter_ends_the_node(rig, store, parameters, words):
    node = rig.start("keyframe_node", **{"keyframe_store": store.path} | parameters)
    assert node.wait() == 1
    assert words in node.log
    assert "Traceback" not in node.log
