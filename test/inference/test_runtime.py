"""The GPU's fast path with the CPU provider in the GPU's place: real fixed sizes, bound buffers and build processes."""

import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer, RetinexError, Settings
from retinex_ros.inference.cuda_graph import CudaGraph, DeviceArray
from retinex_ros.inference.fixed_shape import Backend
from retinex_ros.inference.runtime import RUNS_BEFORE_FIXED_SHAPE
from retinex_ros.inference.session import Session
from retinex_ros.inference.tensorrt_cache import EngineSpec, build_once, is_intact
from retinex_ros.live.model import Controls, Model, frame_inputs
from retinex_ros.live.motion import NO_MOTION
from retinex_ros.live.state import empty_state
from retinex_ros.shipped import shipped

from sequences import noisy, pan
from support import TIMEOUT_S, noise

CONTROLS = np.float32(Controls(1, 1, 48, 1, 1, 1, black_level=0, flicker=0, memory=1, repeated=0))
REFERENCE = Session(shipped("models/retinex.onnx").read_bytes(), "cpu")


def model_with(*backends):
    model = Model(shipped("models/retinex.onnx"), Settings(provider="cpu"))
    model.runtime._backends = list(backends)
    return model


def inputs_for(model, seed=0, shape=(48, 64, 3), top=40):
    motion = {"flow": NO_MOTION.flow, "exposure_ratio": NO_MOTION.exposure_ratio}
    state = {"exposure": np.zeros(model.exposure_length, np.float32)} | empty_state(*shape[:2])
    return frame_inputs(noise(*shape, top=top, seed=seed)) | motion | {"controls": CONTROLS} | state


def assert_right(inputs, outputs):
    for output, expected in zip(outputs.values(), REFERENCE.run(inputs), strict=True):
        np.testing.assert_allclose(output, expected, atol=1 if output.dtype == np.uint8 else 1e-3)


@pytest.mark.parametrize("top", [40, 9000], ids=["8 bits", "deep"])
def test_frames_flow_through_a_build_and_each_gets_its_own_result(tmp_path, top):
    model, results, deadline = model_with(Backend("cpu", tmp_path)), [], time.monotonic() + TIMEOUT_S
    runtime = model.runtime
    while sum(building for *_, building in results[-3:]) or not any(building for *_, building in results):
        inputs = inputs_for(model, len(results), top=top)
        outputs = {name: np.asarray(output) for name, output in runtime.run(inputs).items()}
        results.append((inputs, outputs, runtime.building))
        assert time.monotonic() < deadline
    assert [building for *_, building in results].index(True) == RUNS_BEFORE_FIXED_SHAPE - 1
    assert runtime.fallback == ""
    for inputs, outputs, _ in results[:12] + results[-4:]:
        assert_right(inputs, outputs)

    restarted = model_with(Backend("cpu", tmp_path)).runtime
    for _ in range(RUNS_BEFORE_FIXED_SHAPE + 1):
        restarted.run(inputs)
        assert not restarted.building


def test_changing_sizes_build_nothing_and_another_size_still_works_beside_a_fast_one(tmp_path):
    model = model_with(Backend("cpu", tmp_path))
    small, large = inputs_for(model), inputs_for(model, shape=(64, 96, 3))
    for inputs in [small, large] * RUNS_BEFORE_FIXED_SHAPE:
        model.runtime.run(inputs)
    assert not any(tmp_path.iterdir())
    model.runtime.run(small, prepare=True)
    for inputs in (large, small):
        assert_right(inputs, model.runtime.run(inputs))


def test_on_the_fast_path_a_streams_state_stays_in_its_buffers_and_gives_the_cpus_pictures(monkeypatch):
    on_cpu, on_device, fetched = Enhancer(), Enhancer(), []
    on_device._model.runtime._backends = [Backend("cpu")]
    fetch = DeviceArray.__array__
    monkeypatch.setattr(DeviceArray, "__array__", lambda *arguments, **_: fetched.append(1) or fetch(*arguments))
    for index, frame in enumerate(noisy(pan(RUNS_BEFORE_FIXED_SHAPE + 8), sigma=4)):
        if index == RUNS_BEFORE_FIXED_SHAPE + 4:
            assert not fetched
            # A still of the same size takes the same buffers.
            on_device.enhance(255 - frame)
        assert cv2.PSNR(on_device.enhance(frame, index / 30), on_cpu.enhance(frame, index / 30)) > 44
    assert (len(fetched), on_device.fallback) == (3, "")


def test_a_failed_build_is_named_and_the_next_backend_is_taken(tmp_path):
    (tmp_path / "file").touch()
    model = model_with(Backend("cpu", tmp_path / "file" / "cache"), Backend("cpu"))
    inputs = inputs_for(model)
    assert_right(inputs, model.runtime.run(inputs, prepare=True))
    assert "build ended with status 1: NotADirectoryError" in model.runtime.fallback
    assert model.runtime.fallback.count("at a fixed size failed") == 1


def test_a_cuda_graph_that_repeats_its_first_result_is_refused():
    model = model_with()
    stale = Session(model.runtime.contents, "cpu")
    # What a CUDA graph does when its inputs have moved: it reads the recorded ones for ever.
    run_once = iter([stale.native.run_with_iobinding])
    stale.native.run_with_iobinding = lambda binding: next(run_once, lambda _: None)(binding)
    with pytest.raises(RetinexError, match="stale or wrong"):
        CudaGraph(stale, REFERENCE, inputs_for(model))


def test_weights_and_size_each_have_their_own_engine(tmp_path):
    specs = [EngineSpec(graph, "cpu", {"height": height}) for graph in (b"a", b"b") for height in (16, 32)]
    assert len({spec.folder(tmp_path) for spec in specs * 2}) == 4


def test_an_engine_cut_short_or_damaged_is_built_again(tmp_path):
    folder, engine = tmp_path / "key", tmp_path / "key" / "net.engine"
    killed_build = "lambda draft: ((draft / 'half.engine').write_text('ha'), os.kill(os.getpid(), 9))"
    cut = f"build_once(Path(sys.argv[1]), {killed_build})"
    imports = "import os, sys; from pathlib import Path; from retinex_ros.inference.tensorrt_cache import build_once"
    assert subprocess.run([sys.executable, "-c", f"{imports}; {cut}", folder]).returncode == -9
    for text in ("first", "second"):
        assert not is_intact(folder)
        build_once(folder, lambda draft, text=text: (draft / engine.name).write_text(text))
        build_once(folder, lambda draft: pytest.fail("a whole engine was built again"))
        assert (engine.read_text(), len(list(folder.iterdir()))) == (text, 2)
        engine.write_text("")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["key", "key.lock"]
