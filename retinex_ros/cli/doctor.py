"""Print versions, run a frame on each provider, and name each problem with its fix."""

from argparse import ArgumentParser, Namespace

from retinex_ros.doctor.checks import FAULT, examine
from retinex_ros.errors import RetinexError


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "With TensorRT, the first run builds an engine, which can take minutes."


def run(_: Namespace) -> None:
    faults = []
    for level, subject, text in examine():
        print(f"{level:7}{subject:12}{text}", flush=True)
        faults += [subject] if level == FAULT else []
    if faults:
        raise RetinexError(f"found a fault in: {', '.join(faults)}")
