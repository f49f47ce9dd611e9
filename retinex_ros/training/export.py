"""Export to ONNX, checked against torch."""

import base64
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnx

from retinex_ros.errors import RetinexError
from retinex_ros.files import atomic_write
from retinex_ros.image import Frame
from retinex_ros.inference.session import Arrays
from retinex_ros.live.enhancer import new_stream
from retinex_ros.live.model import (
    BLANK_CHECKSUM,
    CHECKSUM_KEY,
    CPU_GRAPH_KEY,
    FORMAT_KEY,
    FP16_GRAPH_KEY,
    SIZE_MULTIPLE_KEY,
    Model,
    Runner,
    with_checksum,
)
from retinex_ros.live.settings import Settings
from retinex_ros.networks.format_3 import Format3Net
from retinex_ros.networks.presets import Network
from retinex_ros.networks.retinex import RetinexNet
from retinex_ros.training.fp16_check import MIN_FP16_PSNR, fp16_psnr
from retinex_ros.training.inference import TorchModel
from retinex_ros.training.tracing import to_onnx

# Sums in another order can tip a sample that is close to a half, and one step of chroma is two levels of blue.
TOLERANCE = 3


def probe_frames() -> list[Frame]:
    """Dark, unevenly lit, black, white and deep frames, none of them the size that is traced."""
    noise = np.random.default_rng(0).random((203, 310, 3))
    uneven = noise * np.linspace(0.02, 1, 310)[:, None] ** 2
    eight_bit = (noise * 4 + uneven * 20, uneven * 255, np.zeros((16, 16, 3)), np.full((40, 24, 3), 255))
    return [*(frame.astype(np.uint8) for frame in eight_bit), (uneven * 9000).astype(np.uint16)]


def played(model: Runner, frame: Frame, settings: Settings) -> list[Frame]:
    """The pictures of the frame, and then of the same a little to one side, which uses the stream's state."""
    stream = new_stream(model)
    moved = np.roll(frame, 2, axis=1)
    return [stream.process(frame, None, settings).picture, stream.process(moved, 1 / 30, settings).picture]


def inputs_of(model: TorchModel, frame: Frame, settings: Settings | None = None) -> Arrays:
    played(model, frame, settings or Settings())
    return model.last_inputs


def traced(model: TorchModel, *, fp16: bool = False) -> onnx.ModelProto:
    multiple = model.size_multiple
    example = inputs_of(model, np.zeros((13 * multiple, 21 * multiple, 3), np.uint16))
    return to_onnx(model.graph.to_fp16() if fp16 else model.graph, example, model.output_names, multiple)


def check_against_torch(network: Network | Format3Net, path: Path) -> int:
    """Return the largest difference in levels, which must be within the tolerance."""
    models = Model(path, Settings(provider="cpu")), TorchModel(network, takes_planes=True)
    difference = 0
    for settings in (Settings(), Settings(strength=0.7, brightness=1.3, max_gain=6, shadow_lift=0.5)):
        for frame in probe_frames():
            for pictures in zip(*(played(model, frame, settings) for model in models), strict=True):
                difference = max(difference, int(cv2.absdiff(*pictures).max()))
    if difference > TOLERANCE:
        raise RetinexError(f"the ONNX model differs from torch by {difference} levels")
    return difference


def encoded(model: onnx.ModelProto) -> str:
    return base64.b64encode(model.SerializeToString()).decode()


def export(network: Network | Format3Net, path: Path) -> int:
    """Write the model only if it agrees with torch, and return the largest difference.

    It carries an fp16 form for GPUs, unless these weights lose too much in fp16.
    """
    whole = TorchModel(network, takes_planes=False)
    model, half = traced(whole), traced(whole, fp16=True)
    labels = {FORMAT_KEY: str(whole.format), SIZE_MULTIPLE_KEY: str(whole.size_multiple), CHECKSUM_KEY: BLANK_CHECKSUM}
    if isinstance(network, RetinexNet):
        labels[CPU_GRAPH_KEY] = encoded(traced(TorchModel(network, takes_planes=True)))
    if (decibels := min(fp16_psnr(model, half, inputs_of(whole, frame)) for frame in probe_frames())) >= MIN_FP16_PSNR:
        labels[FP16_GRAPH_KEY] = encoded(half)
    else:
        warnings.warn(f"in fp16 this model is only within {decibels:.0f} dB, so GPUs will run it in fp32", stacklevel=2)
    onnx.helper.set_model_props(model, labels)
    with atomic_write(path) as draft:
        draft.write_bytes(with_checksum(model.SerializeToString()))
        return check_against_torch(network, draft)
