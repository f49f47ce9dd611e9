import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from support import decode, message_of, noise


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "mono8"])
def test_the_output_encoding_on_request_from_colour_and_mono(rig, enhance, encoding):
    rig.start("enhance_node", output_encoding=encoding)
    camera, received = rig.camera(), rig.listen("enhanced/image")
    for second, frame, label in ((10, noise(32, 32, 3), "bgr8"), (20, noise(32, 32), "mono8")):
        answer = rig.exchange(camera, message_of(frame, label, second=second), received)
        expected = np.broadcast_to(np.atleast_3d(enhance(frame)), (32, 32, 3)).copy()
        assert answer.encoding == encoding
        grey = cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY)
        np.testing.assert_array_equal(decode(answer), grey if encoding == "mono8" else expected)


def test_each_view_works_alone_and_follows_a_remapped_output(rig, tunnel, enhance):
    rig.start("enhance_node", "-r", "enhanced/image:=bright/picture")
    camera, dark = rig.camera(), tunnel.view(1).dark
    jpeg = rig.exchange(camera, message_of(dark), rig.listen("bright/picture/compressed", CompressedImage))
    assert jpeg.format == "bgr8; jpeg compressed bgr8"
    assert cv2.PSNR(cv2.imdecode(np.array(jpeg.data), cv2.IMREAD_COLOR), enhance(dark)) > 30

    light = decode(rig.exchange(camera, message_of(dark), rig.listen("bright/illumination")))
    assert np.corrcoef(light.ravel(), cv2.blur(dark.max(2), (15, 15)).ravel())[0, 1] > 0.9

    both = decode(rig.exchange(camera, message_of(dark), rig.listen("bright/side_by_side")))
    np.testing.assert_array_equal(both, np.hstack([dark, enhance(dark)]))


def test_the_operators_stream_keeps_to_its_quality_size_and_rate(rig, tunnel):
    rig.start("enhance_node", compressed_quality=20, compressed_width=160, compressed_rate=2)
    rig.start("camera_node", width=320, height=240)
    jpegs, images = rig.listen("enhanced/image/compressed", CompressedImage), rig.listen("enhanced/image")
    rig.wait_until(lambda: len(jpegs) >= 5)
    stamps = [jpeg.header.stamp.sec + 1e-9 * jpeg.header.stamp.nanosec for jpeg in jpegs]
    assert stamps[4] - stamps[0] > 1.5
    assert len(images) > 2 * len(jpegs)
    assert decode(jpegs[0]).shape == (120, 160, 3)
    assert len(jpegs[0].data) < 3000


def test_qos_overrides_apply_to_the_input_and_the_outputs(rig):
    source, target = (f"qos_overrides.{rig.namespace}/{name}" for name in ("camera/image_raw", "enhanced/image"))
    overrides = {
        f"{source}.subscription.reliability": "best_effort",
        f"{target}.publisher.durability": "transient_local",
        f"{target}/compressed.publisher.reliability": "best_effort",
    }
    node, camera, pairs = rig.start("enhance_node", **overrides), rig.camera(), rig.listen("enhanced/side_by_side")
    rig.exchange(camera, message_of(noise(32, 32, 3)), pairs)
    late = rig.listen("enhanced/image", qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    rig.wait_until(lambda: late)
    rig.spin_for(0.5)
    ends = rig.node.get_subscriptions_info_by_topic(camera.topic_name)
    ends += rig.node.get_publishers_info_by_topic(f"{rig.namespace}/enhanced/image/compressed")
    assert [end.qos_profile.reliability for end in ends] == [ReliabilityPolicy.BEST_EFFORT] * 2
    assert "not a parameter" not in node.log
