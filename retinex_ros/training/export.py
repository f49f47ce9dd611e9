"""Export to ONNX, checked against torch."""

import base64
import logging
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch

from retinex_ros.errors import RetinexError
from retinex_ros.files import atomic_write
from retinex_ros.image import Frame
from retinex_ros.live.model import (
    BLANK_CHECKSUM,
    CHECKSUM_KEY,
    FORMAT,
    FORMAT_KEY,
    FP16_GRAPH_KEY,
    INPUTS,
    OUTPUTS,
    SIZE_MULTIPLE_KEY,
    Model,
    with_checksum,
)
from retinex_ros.live.settings import Settings
from retinex_ros.networks.presets import Graph, Network, graph_of
from retinex_ros.training.fp16_check import MIN_FP16_PSNR, fp16_psnr
from retinex_ros.training.inference import enhance_still, still_inputs

# TensorRT 10 reads opsets 9 to 20. IR version 8 is the oldest that holds opset 18, so old runtimes load it too.
OPSET, IR_VERSION = 18, 8
# Sums in another order can tip a level that is close to a half.
TOLERANCE = 1


def probe_frames() -> list[Frame]:
    """Dark, unevenly lit, black, white and deep frames, none of them the size that is traced."""
    noise = np.random.default_rng(0).random((203, 310, 3))
    uneven = noise * np.linspace(0.02, 1, 310)[:, None] ** 2
    eight_bit = (noise * 20, uneven * 255, np.zeros((16, 16, 3)), np.full((40, 24, 3), 255))
    return [*(frame.astype(np.uint8) for frame in eight_bit), (uneven * 9000).astype(np.uint16)]


def trace(graph: Graph) -> onnx.ModelProto:
    multiple = graph.network.architecture.size_multiple
    example = still_inputs(graph, np.zeros((12 * multiple, 20 * multiple, 3), np.uint16), Settings())
    size = {0: multiple * torch.export.Dim("rows", min=2), 1: multiple * torch.export.Dim("columns", min=2)}
    # The exporter's notes on its own internals are nothing that a user can act on.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            graph.eval(),
            example,
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=(size, size, None, None),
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


def declare_interface(model: onnx.ModelProto) -> None:
    graph = model.graph
    sizes: dict[str, tuple[str | int, ...]] = {
        "frame": ("height", "width", 3),
        # One zero stands for the fraction of an 8-bit frame, so its shape is its own.
        "fraction": ("fraction_height", "fraction_width", "fraction_channels"),
        "picture": ("height", "width", 3),
    }
    for entry in (*graph.input, *graph.output):
        if entry.name in sizes:
            entry.CopyFrom(onnx.helper.make_tensor_value_info(entry.name, onnx.TensorProto.UINT8, sizes[entry.name]))
    # The tracer's notes hold the paths of the machine that exported.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    model.ir_version = IR_VERSION


def check_against_torch(graph: Graph, path: Path) -> int:
    """Return the largest difference in levels, which must be within the tolerance."""
    model = Model(path, Settings(provider="cpu"))
    difference = 0
    for settings in (Settings(), Settings(strength=0.7, brightness=1.3, max_gain=6, shadow_lift=0.5)):
        for frame in probe_frames():
            picture = model.run(frame, model.initial_exposure, settings.controls(adaptation=1))[0]
            pictures = picture, enhance_still(graph, frame, settings)
            difference = max(difference, int(cv2.absdiff(*pictures).max()))
    if difference > TOLERANCE:
        raise RetinexError(f"the ONNX model differs from torch by {difference} levels")
    return difference


def to_onnx(graph: Graph) -> onnx.ModelProto:
    model = trace(graph)
    measure_after_cast(model.graph)
    free_fraction(model.graph)
    declare_interface(model)
    onnx.checker.check_model(model, full_check=True)
    return model


def export(network: Network, path: Path) -> int:
    """Write the model only if it agrees with torch, and return the largest difference.

    It carries an fp16 form for GPUs, unless these weights lose too much in fp16.
    """
    graph = graph_of(network)
    model, half = to_onnx(graph), to_onnx(graph.to_fp16())
    size_multiple = network.architecture.size_multiple
    labels = {FORMAT_KEY: str(FORMAT), SIZE_MULTIPLE_KEY: str(size_multiple), CHECKSUM_KEY: BLANK_CHECKSUM}
    probes = [
        dict(zip(INPUTS, (tensor.numpy() for tensor in still_inputs(graph, frame, Settings())), strict=True))
        for frame in probe_frames()
    ]
    if (decibels := min(fp16_psnr(model, half, inputs) for inputs in probes)) >= MIN_FP16_PSNR:
        labels[FP16_GRAPH_KEY] = base64.b64encode(half.SerializeToString()).decode()
    else:
        warnings.warn(f"in fp16 this model is only within {decibels:.0f} dB, so GPUs will run it in fp32", stacklevel=2)
    onnx.helper.set_model_props(model, labels)
    with atomic_write(path) as draft:
        draft.write_bytes(with_checksum(model.SerializeToString()))
        return check_against_torch(graph, draft)
