"""Needs an NVIDIA GPU, but neither ROS nor torch: `make gpu` runs it."""

import time

import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer, RetinexError, Settings
from retinex_ros.inference.gpu import find_gpu
from retinex_ros.inference.providers import check
from retinex_ros.inference.runtime import RUNS_BEFORE_FIXED_SHAPE
from retinex_ros.simulation.tunnel import Tunnel

SIZE = (480, 640, 3)
RNG, TUNNEL = np.random.default_rng(0), Tunnel()
FRAMES = {
    "tunnel": TUNNEL.view(1).dark,
    "black": np.zeros(SIZE, np.uint8),
    "saturated": np.full(SIZE, 255, np.uint8),
    "noisy": RNG.poisson(TUNNEL.view(3).truth / 20).astype(np.uint8),
    "lit": TUNNEL.view(5).truth,
}


@pytest.fixture(scope="module", params=["cuda", "tensorrt"])
def provider(request):
    if not find_gpu():
        pytest.skip("no NVIDIA GPU is visible")
    try:
        check(request.param)
    except RetinexError as error:
        pytest.skip(f"{request.param}: {error}")
    return request.param


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("engines")


@pytest.fixture(scope="module")
def on_cpu():
    return Enhancer(Settings(provider="cpu")).enhance


def test_a_stream_flows_until_it_reaches_the_fast_path(provider, cache, on_cpu):
    enhancer, frame = Enhancer(Settings(provider=provider, engine_cache=str(cache))), FRAMES["tunnel"]
    expected, count = on_cpu(frame), 0
    while (count := count + 1) <= 2 * RUNS_BEFORE_FIXED_SHAPE or enhancer.building:
        assert cv2.PSNR(enhancer.enhance(frame), expected) > 45
        time.sleep(0.1)
    assert (enhancer.provider, enhancer.fallback) == (provider, "")


@pytest.mark.parametrize(("precision", "depth"), [("fp16", np.uint8), ("fp16", np.uint16), ("fp32", np.uint8)])
def test_each_frame_on_the_fast_path_agrees_with_the_cpu(provider, cache, on_cpu, precision, depth):
    enhancer = Enhancer(Settings(provider=provider, precision=precision, engine_cache=str(cache)))
    frames = {name: frame.astype(depth) * (np.iinfo(depth).max // 255) for name, frame in FRAMES.items()}
    enhancer.prepare(frames["black"])
    # All are made before any is checked, which also shows that a later frame leaves an earlier result alone.
    pictures = {name: enhancer.enhance(frame) for name, frame in frames.items()}
    assert (enhancer.provider, enhancer.fallback) == (provider, "")
    for name, picture in pictures.items():
        assert cv2.PSNR(picture, on_cpu(frames[name])) > 45, name


def test_a_stream_whose_state_stays_on_the_gpu_agrees_with_the_cpu(provider, cache):
    on_gpu, on_cpu = Enhancer(Settings(provider=provider, engine_cache=str(cache))), Enhancer(Settings(provider="cpu"))
    on_gpu.prepare(FRAMES["black"])
    for index, frame in enumerate(Tunnel(darkness=4).there_and_back()):
        assert cv2.PSNR(on_gpu.enhance(frame, index / 30), on_cpu.enhance(frame, index / 30)) > 42
    assert (on_gpu.provider, on_gpu.fallback) == (provider, "")


def test_controls_and_other_sizes_reach_a_recorded_graph(provider, cache, on_cpu):
    enhancer = Enhancer(Settings(provider=provider, engine_cache=str(cache)))
    enhancer.prepare(FRAMES["black"])
    odd = FRAMES["tunnel"][:333, :517]
    assert cv2.PSNR(enhancer.enhance(odd), on_cpu(odd)) > 45
    enhancer.settings = Settings(strength=0)
    assert cv2.PSNR(enhancer.enhance(FRAMES["tunnel"]), FRAMES["tunnel"]) > 45


def test_no_thread_spins_between_frames(provider, cache):
    enhancer = Enhancer(Settings(provider=provider, engine_cache=str(cache)))
    enhancer.prepare(FRAMES["tunnel"])
    start = time.process_time()
    time.sleep(1)
    assert time.process_time() - start < 0.1
