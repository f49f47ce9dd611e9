import base64

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from retinex_ros import Settings
from retinex_ros.inference.session import session_options
from retinex_ros.live.model import FP16_GRAPH_KEY
from retinex_ros.shipped import shipped
from retinex_ros.training.checkpoints import load_checkpoint
from retinex_ros.training.export import inputs_of
from retinex_ros.training.fp16_check import fp16_psnr
from retinex_ros.training.inference import TorchModel

from support import CHECKOUT, noise

PATH, REAL = shipped("models/retinex.onnx"), CHECKOUT.parent / "shared" / "data"
FULL = onnx.load(PATH)
HALF = onnx.load_from_string(base64.b64decode({each.key: each.value for each in FULL.metadata_props}[FP16_GRAPH_KEY]))
MODEL = TorchModel(load_checkpoint(shipped("models/retinex.pt"))[0], takes_planes=False)
HARDEST = Settings(brightness=4, max_gain=128, shadow_lift=2)


def decibels(frame, settings, half=HALF):
    return fp16_psnr(FULL, half, inputs_of(MODEL, frame, settings))


@pytest.mark.parametrize("settings", [Settings(), HARDEST], ids=["default", "hardest"])
@pytest.mark.parametrize("kind", ["black", "saturated", "noisy", "hot pixels", "tunnel", "deep"])
def test_fp16_is_finite_and_within_45_db(tunnel, kind, settings):
    dark = tunnel.view(1).dark[::3, ::3]
    frame = {
        "black": dark * 0,
        "saturated": dark * 0 + 255,
        "noisy": noise(*dark.shape, top=12),
        "hot pixels": np.where(noise(*dark.shape, top=200) == 0, np.uint8(255), dark // 16),
        "tunnel": dark,
        "deep": dark.astype(np.uint16) * 9,
    }[kind]
    assert decibels(frame, settings) >= 45


@pytest.mark.skipif(not REAL.is_dir(), reason="the real frames are not beside the checkout")
@pytest.mark.parametrize("folder", ["underground/stills", "lol/eval15/low"])
def test_fp16_is_within_45_db_on_real_frames(folder):
    for path in sorted((REAL / folder).iterdir())[::5]:
        assert decibels(cv2.imread(str(path)), Settings()) >= 45


def test_the_check_sees_an_overflow_that_fp32_would_not_have():
    half = onnx.ModelProto()
    half.CopyFrom(HALF)
    position, cast = next(
        (position, node)
        for position, node in enumerate(half.graph.node)
        if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT16
    )
    name, cast.output[0] = cast.output[0], "levels"
    half.graph.initializer.append(onnx.numpy_helper.from_array(np.array(60_000, np.float16), "factor"))
    for index, step in enumerate([("Mul", ["levels", "factor"], ["large"]), ("Div", ["large", "factor"], [name])]):
        half.graph.node.insert(position + 1 + index, onnx.helper.make_node(*step))
    assert decibels(noise(32, 32, 3, top=256), Settings(), half) == -np.inf


@pytest.mark.parametrize("model", [FULL, HALF], ids=["fp32", "fp16"])
def test_at_a_fixed_size_no_work_on_shapes_is_left_for_the_cpu(tmp_path, model):
    sizes = {"height": 48, "width": 64, "fraction_height": 1, "fraction_width": 1, "fraction_channels": 1}
    sizes |= {"half_height": 24, "half_width": 32, "quarter_height": 12, "quarter_width": 16}
    options = session_options("cpu", 1, sizes)
    # This level runs before the graph is shared out among the providers.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "fixed.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    graph = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "fixed.onnx")).graph
    made = {name for node in graph.node for name in node.output}
    types = {entry.type.tensor_type.elem_type for entry in graph.value_info if entry.name in made}
    assert onnx.TensorProto.FLOAT in types
    assert onnx.TensorProto.INT64 not in types
