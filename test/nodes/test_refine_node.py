import json
import os
import resource
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from skimage.metrics import structural_similarity

from retinex_ros import Refiner, RefineSettings
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.store import ORIGINAL, REFINED, REFINEMENT, Store

from sequences import noisy, pan
from support import decode, message_of, play, stamped

FRAMES = noisy(pan(6, speed=20))


@pytest.fixture
def robot(tmp_path):
    return Store(tmp_path / "robot")


@pytest.fixture
def record(tmp_path):
    return Store(tmp_path / "record")


@pytest.fixture
def start(rig, robot, record):
    return lambda **parameters: rig.start(
        "refine_node", **{"keyframe_store": robot.path, "refined_store": record.path, "steps": 2} | parameters
    )


def finished(store):
    return [name for name in store.names() if store.holds(name, REFINEMENT)]


def worker_of(node):
    (pid,) = (
        int(pid) for path in Path(f"/proc/{node.popen.pid}/task").glob("*/children") for pid in path.read_text().split()
    )
    return pid


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_any_topic_is_stored_refined_and_published_with_its_header(rig, start, record):
    node, received = start(input="slam/keyframe", keyframe_store='""'), rig.listen("refined/image")
    images = [message_of(frame) for frame in FRAMES[:2]]
    for image in images:
        image.header.frame_id = "../../escaped"
    camera = rig.camera("slam/keyframe")
    play(rig, camera, images, watching="refined/image")
    rig.wait_until(lambda: len(received) == 2)
    assert [message.header for message in received] == [images[0].header] * 2

    refiner, names = Refiner(RefineSettings(steps=2, threads=1)), finished(record)
    assert sorted(record.image(name, ORIGINAL).tobytes() for name in names) == sorted(map(bytes, FRAMES[:2]))
    for name in names:
        refined, facts = record.image(name, REFINED), json.loads((record.path / name / REFINEMENT).read_text())
        np.testing.assert_array_equal(refined, refiner.refine(record.image(name, ORIGINAL)))
        assert sum(np.array_equal(decode(message), refined) for message in received) == 1
        assert (facts["retinex_ros.format"], facts["frame_id"], facts["settings"]["steps"]) == (1, "../../escaped", 2)
        assert facts["stamp"] == {"sec": 1, "nanosec": 123456789}

    camera.publish(images[0])
    rig.wait_until(lambda: len(received) == 3)
    assert record.names() == names
    worker = worker_of(node)
    assert os.getpriority(os.PRIO_PROCESS, worker) == 19
    assert node.stop() == 0
    rig.wait_until(lambda: not running(worker))


def test_after_a_kill_it_finishes_a_store_and_the_arrivals_once_each(rig, start, robot, record):
    names = [robot.add(Keyframe(frame, Origin(7, "front", ""))) for frame in FRAMES[:4]]
    node, reports = start(steps=10), rig.diagnostics()
    rig.wait_until(lambda: finished(record))
    # The work is held, so that these can only be on the disk because they were written on arrival.
    os.kill(worker := worker_of(node), signal.SIGSTOP)
    play(rig, rig.camera("keyframes/image"), [message_of(frame, second=9) for frame in FRAMES[4:]])
    rig.wait_until(lambda: len(set(record.names()) - set(names)) == 2)
    rig.wait_until(lambda: reports and int(reports[-1].backlog) == 6 - len(finished(record)))
    node.stop(signal.SIGKILL)
    os.kill(worker, signal.SIGCONT)
    rig.wait_until(lambda: not running(worker))
    written = {name: (record.path / name / REFINEMENT).stat().st_ino for name in finished(record)}

    start(steps=10)
    rig.wait_until(lambda: len(finished(record)) == 6 and reports[-1].message.startswith("idle"))
    assert (len(record.names()), robot.names()) == (6, sorted(names))
    assert int(reports[-1].refined_keyframes) == 6 - len(written)
    assert written == {name: (record.path / name / REFINEMENT).stat().st_ino for name in written}


def test_a_damaged_keyframe_and_a_dead_worker_do_not_stop_the_rest(rig, start, robot, record):
    names = [robot.add(Keyframe(frame, Origin(index, "", ""))) for index, frame in enumerate(FRAMES[:2])]
    (robot.path / names[0] / ORIGINAL).write_bytes(b"half")
    node, reports = start(), rig.diagnostics()
    rig.wait_until(lambda: finished(record) and reports and names[0] in reports[-1].message)
    assert reports[-1].level == DiagnosticStatus.ERROR
    os.kill(worker := worker_of(node), signal.SIGKILL)
    rig.wait_until(lambda: not running(worker))
    later = robot.add(Keyframe(FRAMES[2], Origin(2, "", "")))
    rig.wait_until(lambda: finished(record) == [names[1], later])


def test_what_arrives_while_the_disk_is_full_is_stored_once_there_is_room(rig, start, record):
    node, reports, camera = start(), rig.diagnostics(), rig.camera("keyframes/image")
    rig.wait_until(lambda: "ready" in node.log and list(Path(f"/proc/{node.popen.pid}/task").glob("*/children")))
    rig.wait_until(lambda: reports)
    resource.prlimit(node.popen.pid, resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
    play(rig, camera, [message_of(FRAMES[0])])
    rig.wait_until(lambda: reports[-1].unwritten_keyframes == "1")
    assert "cannot store keyframes" in reports[-1].message
    assert record.names() == []
    resource.prlimit(node.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    rig.wait_until(lambda: finished(record))


def test_a_missing_model_ends_the_node(start):
    node = start(model="absent.onnx")
    assert node.wait() == 1
    assert "absent.onnx" in node.log
    assert "Traceback" not in node.log


def test_through_both_nodes_a_keyframe_is_well_ahead_of_the_live_frame(rig, start, robot, record, tunnel, enhance):
    rig.start("keyframe_node", keyframe_store=robot.path)
    start(steps=0)
    received, views = rig.listen("refined/image"), [tunnel.view(2 + index / 30) for index in range(36)]
    images = stamped(message_of(view.dark) for view in views)
    play(rig, rig.camera(), images, watching="refined/image")
    rig.wait_until(lambda: received)
    view = views[[image.header for image in images].index(received[0].header)]

    def scores(picture):
        matched = cv2.convertScaleAbs(picture, alpha=view.truth.mean() / picture.mean())
        similarity = structural_similarity(picture, view.truth, channel_axis=2, gaussian_weights=True, data_range=255)
        return np.array([cv2.PSNR(matched, view.truth), similarity])

    assert (scores(decode(received[0])) - scores(enhance(view.dark)) > (1.5, 0.03)).all()
    # It came by the store and by the topic.
    assert record.names() == robot.names()
