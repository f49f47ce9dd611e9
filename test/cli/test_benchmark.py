import numpy as np
import onnx
import pytest

from retinex_ros import Settings
from retinex_ros.evaluation.onnx_baseline import OnnxBaseline
from retinex_ros.shipped import shipped

from support import assert_refused, retinex


def write_peer(path, shape="1,3,height,width"):
    """Doubles red, keeps green and negates blue."""
    text = f"""<ir_version: 8, opset_import: ["" : 18]>
    peer (float[{shape}] x) => (float[{shape}] y) <float[3,1,1] gains = {{2, 1, -1}}> {{ y = Mul(x, gains) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def test_a_peer_gets_rgb_and_its_result_is_clipped(tmp_path):
    peer = OnnxBaseline(write_peer(tmp_path / "peer.onnx"), Settings(provider="cpu"))
    assert peer.enhance(np.array([[[10, 20, 30], [0, 0, 200]]], np.uint8)).tolist() == [[[0, 20, 60], [0, 0, 255]]]


def test_the_table_has_both_models_and_their_ratio(tmp_path):
    result = retinex("benchmark", "--against", write_peer(tmp_path / "peer.onnx"), "--size", "640x480", "--frames", 5)
    ours, peer = (line.split() for line in result.stdout.splitlines()[2:])
    assert (ours[:2], peer[:2]) == (["640x480", "retinex_ros"], ["640x480", "peer.onnx"])
    assert 0 < float(ours[2]) <= float(ours[3])
    assert float(peer[4].rstrip("x")) == pytest.approx(float(peer[2]) / float(ours[2]), abs=0.1)


def test_what_cannot_be_timed_is_named(tmp_path):
    assert_refused(retinex("benchmark", "--against", write_peer(tmp_path / "fixed.onnx", "1,3,8,8")), "fixed.onnx")
    assert_refused(retinex("benchmark", "--against", shipped("models/retinex.onnx")), "one input")
    assert_refused(retinex("benchmark", "--size", "9000x9000"), "8192x4320")
