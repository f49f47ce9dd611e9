import itertools
import os

import cv2
import numpy as np
import onnx
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from retinex_ros.shipped import shipped
from retinex_ros.simulation.tunnel import Tunnel

from sequences import behind_dust
from support import decode, fast_dds_defaults, message_of, noise

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
LIT = Tunnel(width=160, height=120).view(1).truth


def report_where(rig, reports, condition, meanwhile=None):
    reports.clear()
    rig.wait_until(lambda: reports and condition(reports[-1]), meanwhile)
    return reports[-1]


def test_a_healthy_stream_reports_its_figures_even_while_sim_time_stands_still(rig):
    reports, _ = rig.diagnostics(), rig.listen("enhanced/image")
    rig.start("enhance_node", use_sim_time=True)
    rig.start("camera_node", width=160, height=120, rate=20)
    report = report_where(rig, reports, lambda each: min(float(each.rate_in_hz), float(each.rate_out_hz)) > 17)
    assert (report.level, report.message, report.too_dark) == (OK, "enhancing", "false")
    assert (report.provider in ("cpu", "cuda"), report.format, report.malformed_frames) == (True, "160x120 bgr8", "0")
    assert 0 < float(report.latency_p50_ms) <= float(report.latency_p99_ms)
    assert 2 < float(report.gain) <= 48


def test_unwatched_it_idles_and_still_sees_a_covered_lens(rig):
    rig.start("enhance_node")
    reports, camera, covered = rig.diagnostics(), rig.camera(), message_of(noise(120, 160, 3, top=6))
    report = report_where(rig, reports, lambda each: each.too_dark == "true", lambda: camera.publish(covered))
    assert (report.level, report.rate_out_hz) == (WARN, "0.0")
    assert "too dark to trust" in report.message
    lit = message_of(LIT)
    report = report_where(rig, reports, lambda each: each.level == OK, lambda: camera.publish(lit))
    assert report.message == "idle: no subscribers"


def test_dust_and_a_blinding_lamp_are_warned_of(rig, tunnel):
    rig.start("enhance_node")
    reports, camera, (dark, lit) = rig.diagnostics(), rig.camera(), tunnel.view(1)
    dusty, dazzled = message_of(behind_dust(lit)), message_of(cv2.circle(dark, (320, 200), 70, (255, 255, 255), -1))
    report = report_where(rig, reports, lambda each: "poor visibility" in each.message, lambda: camera.publish(dusty))
    assert report.level == WARN
    assert float(report.visibility) < 0.55
    report = report_where(rig, reports, lambda each: "visibility" not in each.message, lambda: camera.publish(dazzled))
    assert (report.level, report.message.startswith("blinded")) == (WARN, True)


def test_frames_that_come_too_fast_are_counted_as_dropped(rig):
    rig.start("enhance_node")
    reports, camera, received = rig.diagnostics(), rig.camera(), rig.listen("enhanced/image")
    rig.exchange(camera, message_of(noise(32, 32, 3)), received)
    large = message_of(noise(1600, 2400), "mono8")
    for large.header.stamp.sec in range(10, 40):
        camera.publish(large)
        rig.spin_for(0.005)
    rig.wait_until(lambda: any(image.header.stamp.sec == 39 for image in received))
    dropped = int(report_where(rig, reports, lambda each: each.rate_in_hz == "0.0").dropped_frames)
    assert 3 <= dropped <= int(reports[-1].received_frames) - len(received)


def test_malformed_frames_are_counted_named_once_each_and_skipped(rig):
    node, reports, camera, received = (
        rig.start("enhance_node"),
        rig.diagnostics(),
        rig.camera(),
        rig.listen("enhanced/image"),
    )
    rig.exchange(camera, message_of(noise(32, 32, 3)), received)
    faults = {
        "bytes, not": {"height": 33},
        "step of 96": {"step": 50, "data": bytes(1600)},
        "below the limit": {"width": 0},
        "is unknown": {"encoding": "h264"},
        "depth image": {"encoding": "32FC1"},
    }
    for _, fault in itertools.product(range(8), faults.values()):
        image = message_of(noise(32, 32, 3), second=666)
        for name, value in fault.items():
            setattr(image, name, value)
        camera.publish(image)
        rig.spin_for(0.04)
    report = report_where(rig, reports, lambda each: each.rate_in_hz == "0.0")
    assert report.level == ERROR
    assert 30 <= int(report.malformed_frames) <= 40
    assert [node.log.count(words) for words in faults] == [1] * 5
    rig.exchange(camera, message_of(noise(32, 32, 3), second=2), received)
    assert 666 not in {answer.header.stamp.sec for answer in received}


@pytest.mark.parametrize(("provider", "level"), [("auto", WARN), ("cpu", OK)])
def test_falling_back_beside_a_gpu_is_a_warning_with_its_cause(rig, unused_gpu, provider, level):
    rig.start("enhance_node", env=os.environ | unused_gpu, provider=provider)
    camera, lit = rig.camera(), message_of(LIT)
    report = report_where(rig, rig.diagnostics(), lambda each: each.gain, lambda: camera.publish(lit))
    assert (report.level, report.provider) == (level, "cpu")
    assert ("falling back to cpu: this onnxruntime was built without cuda: pip" in report.message) == (level == WARN)


def failing_model(path, fault):
    """The shipped model, made to fail on some frames only."""
    model = onnx.load(shipped("models/retinex.onnx"))
    # Without padding, a side that 16 does not divide fails inside ONNX Runtime.
    labels = {"retinex_ros.format": "2", "retinex_ros.size_multiple": "1" if fault == "error" else "16"}
    onnx.helper.set_model_props(model, labels)
    if fault == "nan":  # The gain becomes the root of (0.02 - illumination), which only a black frame survives.
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(0.02, np.float32), "black"))
        for node in model.graph.node:
            node.output[:] = [f"unused_{name}" if name == "gain" else name for name in node.output]
        make = onnx.helper.make_node
        model.graph.node.extend([make("Sub", ["black", "illumination"], ["room"]), make("Sqrt", ["room"], ["gain"])])
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("fault", ["error", "nan"])
def test_when_inference_fails_the_current_frame_is_plainly_brightened(rig, tmp_path, fault):
    rig.start("enhance_node", model=failing_model(tmp_path / "model.onnx", fault))
    reports, camera, received = rig.diagnostics(), rig.camera(), rig.listen("enhanced/image")
    for second in (1, 2):
        frame = noise(37, 51, 3, seed=second)
        answer = rig.exchange(camera, message_of(frame, second=second), received)
        np.testing.assert_allclose(decode(answer), 255 * (frame / 255) ** (1 / 2.2), atol=0.51)
    report = report_where(rig, reports, lambda each: "inference failed" in each.message)
    assert report.level == ERROR
    assert int(report.failed_frames) >= 2
    black = message_of(np.zeros((32, 32, 3), np.uint8), second=3)
    report_where(rig, reports, lambda each: "inference" not in each.message, lambda: camera.publish(black))


class TestSilence:
    @staticmethod
    def explanation(rig, **parameters):
        node, reports = rig.start("enhance_node", **parameters), rig.diagnostics()
        report = report_where(rig, reports, lambda each: each.level == ERROR)
        assert "no frames on" in node.log
        assert not any(each.level == ERROR for each in reports[:-1])
        return report.message

    def test_a_wrong_topic_is_met_with_the_right_ones_and_the_error_ends_with_the_silence(self, rig):
        rig.camera("front/image"), rig.camera("rear/image/compressed", CompressedImage)
        message = self.explanation(rig)
        assert "nothing publishes it" in message
        assert f"{rig.namespace}/front/image, {rig.namespace}/rear/image/compressed" in message
        assert f"{rig.namespace}/enhanced" not in message
        camera, lit = rig.camera(), message_of(LIT)
        report_where(rig, rig.diagnostics(), lambda each: each.level == OK, lambda: camera.publish(lit))

    def test_large_best_effort_frames_that_fast_dds_loses_get_the_cause_and_the_cure(self, rig):
        best_effort = {f"qos_overrides.{rig.namespace}/camera/image_raw.publisher.reliability": "best_effort"}
        # On a busy computer some frames get through. At this rate, one lost frame is silence enough.
        rig.start("camera_node", env=fast_dds_defaults(), width=1280, height=720, rate=0.5, **best_effort)
        message = self.explanation(rig)
        assert "best-effort frames over 512 kB are lost" in message
        assert str(shipped("config/fastdds_localhost.xml")) in message

    def test_an_override_that_cannot_match_is_named(self, rig):
        rig.camera(reliability=ReliabilityPolicy.BEST_EFFORT)
        reliable = {f"qos_overrides.{rig.namespace}/camera/image_raw.subscription.reliability": "reliable"}
        assert "remove qos_overrides" in self.explanation(rig, **reliable)

    def test_a_topic_of_another_type_is_named(self, rig):
        rig.camera("jpegs", CompressedImage)
        assert "it is a sensor_msgs/msg/CompressedImage" in self.explanation(rig, input="jpegs")
