"""Time the model, and any peers in turn with it, from uint8 frame to uint8 frame."""

from argparse import ArgumentParser, Namespace

from retinex_ros.cli.flags import add_flags, add_peers, count, given, size
from retinex_ros.evaluation.onnx_baseline import OnnxBaseline
from retinex_ros.evaluation.timing import time_in_turn
from retinex_ros.image import check_size
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import CONTROLS, Settings
from retinex_ros.simulation.tunnel import Tunnel

DEFAULT_SIZES = [(640, 480), (1280, 720)]
# More than one, so that no frame is already in the cache.
DISTINCT_FRAMES = 4


def add_arguments(parser: ArgumentParser) -> None:
    add_peers(parser, "float RGB NCHW models")
    parser.add_argument("--size", type=size, nargs="+", action="extend", metavar="WxH", help="default 640x480 1280x720")
    parser.add_argument("--frames", type=count, default=100, help="timed frames for each model and size (default 100)")
    add_flags(parser, Settings, without=CONTROLS)


def run(arguments: Namespace) -> None:
    settings, sizes = Settings(**given(arguments, Settings)), arguments.size or DEFAULT_SIZES
    for width, height in sizes:
        check_size(width, height)
    ours = Enhancer(settings)
    peers = [OnnxBaseline(path, settings) for path in arguments.against]
    names = ["retinex_ros", *(path.name for path in arguments.against)]
    column = max(map(len, names)) + 2

    print(f"{settings.threads} threads, {arguments.frames} frames; ratio is p50 over ours")
    print(f"{'size':11}{'model':{column}}{'p50 ms':>9}{'p99 ms':>9}{'ratio':>8}  provider")
    for width, height in sizes:
        tunnel = Tunnel(width=width, height=height)
        frames = [tunnel.view(seconds).dark for seconds in range(DISTINCT_FRAMES)]
        ours.prepare(frames[0])
        for peer in peers:
            peer.enhance(frames[0], prepare=True)
        timings = time_in_turn([ours.enhance, *(peer.enhance for peer in peers)], frames, count=arguments.frames)
        places = [(ours.provider, ours.fallback), *((peer.runtime.provider, peer.runtime.fallback) for peer in peers)]
        for name, timing, (provider, fallback) in zip(names, timings, places, strict=True):
            figures = f"{timing.p50:9.2f}{timing.p99:9.2f}{timing.p50 / timings[0].p50:7.1f}x"
            print(f"{f'{width}x{height}':11}{name:{column}}{figures}  {provider} {fallback}".rstrip(), flush=True)
