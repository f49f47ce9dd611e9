"""Checking a graph's fp16 form without a GPU.

ONNX Runtime's CPU provider quietly computes a chain of fp16 operators in fp32, which would hide overflow and rounding.
Run one at a time, each operator has to store its result in fp16, as on a GPU.
"""

import math

import numpy as np
import onnx

from retinex_ros.inference.cuda_graph import output_psnr
from retinex_ros.inference.session import Arrays, Session

# In dB.
MIN_FP16_PSNR = 45.0


def every_tensor(model: onnx.ModelProto, inputs: Arrays) -> Arrays:
    tensors = inputs | {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        given = {name: tensors[name] for name in node.input if name}
        declared = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in given.items()
        ]
        alone = onnx.helper.make_graph(
            [node], "alone", declared, [onnx.ValueInfoProto(name=name) for name in node.output]
        )
        step = onnx.helper.make_model(alone, opset_imports=model.opset_import, ir_version=model.ir_version)
        tensors.update(zip(node.output, Session(step.SerializeToString(), "cpu").run(given), strict=True))
    return tensors


def fp16_psnr(model: onnx.ModelProto, half: onnx.ModelProto, inputs: Arrays) -> float:
    """The pictures' PSNR; minus infinity if any tensor overflows or is not a number."""
    tensors = every_tensor(half, inputs)
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        return -math.inf
    return output_psnr(tensors["picture"], Session(model.SerializeToString(), "cpu").run(inputs)[0])
