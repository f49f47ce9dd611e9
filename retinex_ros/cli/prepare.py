"""Build TensorRT's engine for a camera's size ahead of time, so that the node is fast from its first second."""

from argparse import ArgumentParser, Namespace

import numpy as np

from retinex_ros.cli.flags import add_flags, given, size
from retinex_ros.image import check_size
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import CONTROLS, Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sizes", type=size, nargs="+", metavar="WxH")
    parser.add_argument("--deep", action="store_true", help="for a camera with more than 8 bits")
    add_flags(parser, Settings, without=(*CONTROLS, "provider", "threads"))


def run(arguments: Namespace) -> None:
    for width, height in arguments.sizes:
        check_size(width, height)
    enhancer = Enhancer(Settings(provider="tensorrt", **given(arguments, Settings)))
    for width, height in arguments.sizes:
        print(f"{width}x{height}: ", end="", flush=True)
        enhancer.prepare(np.zeros((height, width), np.uint16 if arguments.deep else np.uint8))
        print(f"ready on {enhancer.provider}")
