from dataclasses import fields

import numpy as np
from rcl_interfaces.srv import DescribeParameters

from retinex_ros import Enhancer, Settings
from retinex_ros.nodes.enhance.settings import EnhanceSettings

from support import decode, message_of


def test_live_parameters_change_the_next_frame_and_bad_values_change_nothing(rig, tunnel):
    rig.start("enhance_node")
    camera, received, dark = rig.camera(), rig.listen("enhanced/image"), tunnel.view(1).dark[::4, ::4]
    changes = {"strength": 0.8, "brightness": 2, "max_gain": 5}
    for name, value in changes.items():
        assert rig.set(name, value).successful
    for name, value, reason in [
        ("strength", 2, "must be from 0 to 1"),
        ("strength", 1.5, "out of range"),
        ("strength", float("nan"), "nan"),
        ("brightness", "high", "must be of type float"),
        ("bypass", 1, "must be of type bool"),
        ("max_gain", None, "must be of type float"),
        ("model", "other.onnx", "read-only"),
    ]:
        refusal = rig.set(name, value)
        assert not refusal.successful
        assert reason in refusal.reason
    answer = rig.exchange(camera, message_of(dark), received)
    np.testing.assert_array_equal(decode(answer), Enhancer(Settings(**changes)).enhance(dark))

    assert rig.set("bypass", True).successful
    deep = message_of(dark.astype(np.uint16) * 257, "bgr16", second=2)
    np.testing.assert_array_equal(decode(rig.exchange(camera, deep, received)), dark)


def test_each_parameter_is_described_with_its_limits(rig):
    rig.start("enhance_node")
    names = [entry.name for entry in fields(EnhanceSettings)]
    described = rig.call(DescribeParameters, "enhance_node/describe_parameters", names=names).descriptors
    live = {"strength", "brightness", "max_gain", "temporal", "dehaze", "black_level", "bypass"}
    assert {each.name for each in described if not each.read_only} == live
    assert all(each.description for each in described)
    unlimited = [
        each
        for each in described
        if not (each.floating_point_range or each.integer_range or each.additional_constraints)
    ]
    assert {each.name for each in unlimited} == {"input", "output", "model", "engine_cache", "temporal", "bypass"}


def test_a_misspelt_key_is_reported_with_the_right_one(rig, tmp_path):
    (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters: {strenght: 0.5, max_gain: 9, use_sim_time: false}")
    node = rig.start("enhance_node", "--params-file", tmp_path / "mine.yaml")
    rig.wait_until(
        lambda: "strenght is not a parameter of this node and is ignored: did you mean strength?" in node.log
    )
    assert node.log.count("not a parameter") == 1
