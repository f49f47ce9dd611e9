import base64

import onnx
import pytest
import torch

from retinex_ros import RetinexError
from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.graph import Graph
from retinex_ros.networks.retinex import RetinexNet
from retinex_ros.shipped import shipped
from retinex_ros.training.checkpoints import load_checkpoint
from retinex_ros.training.export import check_against_torch, export

MODEL, WEIGHTS = shipped("models/retinex.onnx"), shipped("models/retinex.pt")
# Each is in TensorRT 10.3's list of supported ONNX operators. Check that list before adding one.
TENSORRT_OPERATORS = {
    *("Abs", "Add", "AveragePool", "Cast", "Clip", "Concat", "Conv", "Div", "Exp", "Gather", "Greater", "LeakyRelu"),
    *("Log", "MatMul", "Max", "MaxPool", "Min", "Mul", "Pad", "ReduceMax", "ReduceMean", "Relu", "Reshape", "Resize"),
    *("Neg", "Pow", "Range", "Shape", "Sigmoid", "Slice", "Split", "Sqrt", "Squeeze", "Sub", "Transpose", "Unsqueeze"),
    *("DepthToSpace", "GridSample", "Less", "Reciprocal", "Tanh"),
}


@pytest.fixture(scope="module", params=["shipped", "exported"])
def model(request, tmp_path_factory):
    if request.param == "shipped":
        return onnx.load(MODEL)
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    torch.manual_seed(0)
    export(RetinexNet(Architecture(widths=(16, 8), enhancement_width=8, surround_widths=(8,), attention=False)), path)
    assert list(path.parent.iterdir()) == [path]
    return onnx.load(path)


def test_the_interface_is_format_2(model):
    def described(entries):
        tensors = {entry.name: entry.type.tensor_type for entry in entries}
        return {name: (t.elem_type, [d.dim_param or d.dim_value for d in t.shape.dim]) for name, t in tensors.items()}

    uint8, float32 = onnx.TensorProto.UINT8, onnx.TensorProto.FLOAT
    state = {
        "exposure": (float32, [Graph.exposure_length]),
        "average_luma": (float32, [1, 1, "height", "width"]),
        "average_chroma": (float32, [1, 2, "half_height", "half_width"]),
        "history": (float32, [1, 4, "quarter_height", "quarter_width"]),
    }
    assert described(model.graph.input) == state | {
        "frame": (uint8, ["height", "width", 3]),
        "fraction": (uint8, ["fraction_height", "fraction_width", "fraction_channels"]),
        "flow": (float32, [28, 40, 2]),
        "exposure_ratio": (float32, [8, 12]),
        "controls": (float32, [10]),
    }
    assert described(model.graph.output) == {f"next_{name}": kind for name, kind in state.items()} | {
        "picture": (uint8, ["height", "width", 3]),
        "illumination": (float32, [48, 72]),
        "gain": (float32, [48, 72]),
        "visibility": (float32, [1]),
        "average_preview": (float32, [1, 1, "quarter_height", "quarter_width"]),
    }
    assert {entry.key: entry.value for entry in model.metadata_props}["retinex_ros.format"] == "2"


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_graph_keeps_to_what_tensorrt_takes(model, precision):
    if precision == "fp16":
        half = next(entry.value for entry in model.metadata_props if entry.key == "retinex_ros.fp16")
        interface, model = (model.graph.input, model.graph.output), onnx.load_from_string(base64.b64decode(half))
        assert (model.graph.input, model.graph.output) == interface
        assert b".py" not in model.SerializeToString()
    nodes = model.graph.node
    assert {node.op_type for node in nodes} <= TENSORRT_OPERATORS
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 18)]
    # uint8 may only be cast, at the very start and the very end.
    assert {node.op_type for node in nodes if {"frame", "fraction"} & set(node.input)} == {"Cast"}
    assert [node.op_type for node in nodes if "picture" in node.output] == ["Cast"]
    constants = {tensor.name for tensor in model.graph.initializer}
    assert all(set(node.input[1:]) <= constants for node in nodes if node.op_type == "Conv")


def test_the_model_holds_no_path_of_the_exporting_machine(model):
    assert b".py" not in model.SerializeToString()


def test_the_shipped_model_is_the_shipped_weights_and_no_others():
    network = load_checkpoint(WEIGHTS)[0]
    assert check_against_torch(network, MODEL) <= 3
    network.restoration.correction.weight.data *= 2
    with pytest.raises(RetinexError, match="differs from torch"):
        check_against_torch(network, MODEL)
