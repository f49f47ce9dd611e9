"""Time the model on a moving, noisy stream, and any baselines in turn with it, from uint8 frame to uint8 frame."""

import itertools
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from retinex_ros.cli.flags import add_baselines, add_flags, count, given, size
from retinex_ros.evaluation.onnx_baseline import OnnxBaseline
from retinex_ros.evaluation.timing import time_in_turn
from retinex_ros.image import Frame, check_size
from retinex_ros.inference.runtime import Runtime
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import CONTROLS, Settings
from retinex_ros.memory import keep_freed_frames
from retinex_ros.simulation.tunnel import NOISY, Tunnel

DEFAULT_SIZES = [(640, 480), (1280, 720)]


def add_arguments(parser: ArgumentParser) -> None:
    add_baselines(parser, "float RGB NCHW models")
    parser.add_argument("--size", type=size, nargs="+", action="extend", metavar="WxH", help="default 640x480 1280x720")
    parser.add_argument("--frames", type=count, default=100, help="timed frames for each model and size (default 100)")
    add_flags(parser, Settings, without=CONTROLS)


def run(arguments: Namespace) -> None:
    keep_freed_frames()
    settings = Settings(**given(arguments, Settings))
    sizes = arguments.size or DEFAULT_SIZES
    for width, height in sizes:
        check_size(width, height)
    ours = Enhancer(settings)
    baselines = [OnnxBaseline(path, settings) for path in arguments.against]
    names = ["retinex_ros", *(path.name for path in arguments.against)]
    column = max(map(len, names)) + 2

    stamps = itertools.count(step=1 / 30)

    def as_stream(frame: Frame) -> Frame:
        return ours.enhance(frame, next(stamps))

    print(f"{settings.threads} threads, {arguments.frames} frames; ratio is p50 over ours")
    print(f"{'size':11}{'model':{column}}{'p50 ms':>9}{'p99 ms':>9}{'ratio':>8}  provider")
    for width, height in sizes:
        frames = Tunnel(width=width, height=height, darkness=NOISY).there_and_back()
        ours.prepare(frames[0])
        for baseline in baselines:
            baseline.enhance(frames[0], prepare=True)
        enhancers: list[Callable[[Frame], Frame]] = [as_stream, *(baseline.enhance for baseline in baselines)]
        timings = time_in_turn(enhancers, frames, count=arguments.frames)
        runners: list[Enhancer | Runtime] = [ours, *(baseline.runtime for baseline in baselines)]
        for name, timing, runner in zip(names, timings, runners, strict=True):
            figures = f"{timing.p50:9.2f}{timing.p99:9.2f}{timing.p50 / timings[0].p50:7.1f}x"
            row = f"{f'{width}x{height}':11}{name:{column}}{figures}  {runner.provider} {runner.fallback}"
            print(row.rstrip(), flush=True)
