"""A torch graph as an ONNX one that takes any frame size, and that TensorRT can read."""

import logging
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import nn

from retinex_ros.inference.session import Arrays

# TensorRT 10 reads opsets 9 to 20. IR version 8 is the oldest that holds opset 18, so old runtimes load it too.
OPSET, IR_VERSION = 18, 8
# For each input that grows with the frame: the axis of its rows, and how many of the frame's each one covers.
SIZED = {
    "frame": (0, 1),
    "fraction": (0, 1),
    "luma": (0, 1),
    "chroma": (1, 2),
    "average_luma": (2, 1),
    "average_chroma": (2, 2),
    "history": (2, 4),
}
AXIS_PREFIXES = {1: "", 2: "half_", 4: "quarter_"}


def trace(graph: nn.Module, example: Arrays, outputs: Sequence[str], size_multiple: int) -> onnx.ModelProto:
    rows, columns = torch.export.Dim("rows", min=2), torch.export.Dim("columns", min=2)
    sizes = {
        name: {axis: size_multiple // step * rows, axis + 1: size_multiple // step * columns}
        for name, (axis, step) in SIZED.items()
    }
    # The exporter's notes on its own internals are nothing that a user can act on.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            graph.eval(),
            tuple(map(torch.from_numpy, example.values())),
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=tuple(sizes.get(name) for name in example),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


def measure_after_cast(graph: onnx.GraphProto) -> None:
    """TensorRT lets only Cast read uint8, so the nodes that take the frame's size must take it from the cast frame."""
    cast = next(node for node in graph.node if node.op_type == "Cast" and node.input[0] == "frame")
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] in ("frame", "fraction"):
            node.input[0] = cast.output[0]
    graph.node.sort(key=lambda node: node != cast)


def free_fraction(graph: onnx.GraphProto) -> None:
    """It was traced at the frame's size, but may be one number until it is added to the frame.

    The other traced shapes stay. Knowing which are equal, ONNX Runtime fuses sums and saves changes of layout.
    """
    fractions = {"fraction"}
    for node in graph.node:
        if node.input and node.input[0] in fractions:
            fractions.update(node.output)
    for entry in graph.value_info:
        if entry.name in fractions:
            entry.type.tensor_type.ClearField("shape")


def name_axes(graph: onnx.GraphProto) -> None:
    sized = SIZED | {"picture": (0, 1) if graph.input[0].name == "frame" else (2, 4), "average_preview": (2, 4)}
    for entry in (*graph.input, *graph.output):
        axes = entry.type.tensor_type.shape.dim
        if entry.name == "fraction":
            # One zero stands for the fraction of an 8-bit frame, so its shape is its own.
            for axis, name in zip(axes, ("height", "width", "channels"), strict=True):
                axis.dim_param = f"fraction_{name}"
        elif size := sized.get(entry.name.removeprefix("next_")):
            first, prefix = size[0], AXIS_PREFIXES[size[1]]
            axes[first].dim_param, axes[first + 1].dim_param = f"{prefix}height", f"{prefix}width"


def to_onnx(graph: nn.Module, example: Arrays, outputs: Sequence[str], size_multiple: int) -> onnx.ModelProto:
    """The `example` inputs are of a deep frame, whose fraction has its size."""
    model = trace(graph, example, outputs, size_multiple)
    traced = model.graph
    if "frame" in example:
        measure_after_cast(traced)
        free_fraction(traced)
    name_axes(traced)
    # The tracer's notes hold the paths of the machine that exported.
    for part in (traced, *traced.node, *traced.input, *traced.output, *traced.value_info, *traced.initializer):
        del part.metadata_props[:]
    model.ir_version = IR_VERSION
    onnx.checker.check_model(model, full_check=True)
    return model
