"""The parser, and the one place where an error becomes a line and an exit status."""

import signal
import sys
from argparse import ArgumentParser
from importlib import import_module

from retinex_ros.errors import RetinexError
from retinex_ros.ros.signals import stop_signals

VERBS = {
    "enhance": "enhance an image, a folder, a video or a bag",
    "refine": "refine images or keyframes with CGNet",
    "evaluate": "compare methods on your own data, and write a report",
    "benchmark": "time the model beside baselines",
    "doctor": "check this computer, and name the fix for each problem",
    "prepare": "build TensorRT's engine ahead of time",
    "train": "train or fine-tune a model",
    "export": "export a checkpoint to ONNX",
}
TRAINING_PACKAGES = ("torch", "onnx", "onnxscript")
INTERRUPTED = 130


def interrupt(*_: object) -> None:
    # A terminal that closes may send its signal twice, and the second must not cut the clearing short.
    if signal.SIGHUP in stop_signals():
        signal.signal(signal.SIGHUP, lambda *_: None)
    raise KeyboardInterrupt


def main(argv: list[str] | None = None) -> int:
    parser = ArgumentParser(prog="retinex", description="Low-light enhancement for robot cameras.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    parsers = {name: verbs.add_parser(name, help=summary, add_help=False) for name, summary in VERBS.items()}
    # Only the chosen verb is imported, so that --help is quick and `doctor` runs where the libraries are broken.
    name = parser.parse_known_args(argv)[0].verb
    verb = import_module(f"retinex_ros.cli.{name}")
    parsers[name].description = verb.__doc__
    parsers[name].add_argument("-h", "--help", action="help", help="show this help message and exit")
    verb.add_arguments(parsers[name])
    arguments = parser.parse_args(argv)
    # So that drafts are cleared away as they are after Ctrl-C.
    for number in set(stop_signals()) - {signal.SIGINT}:
        signal.signal(number, interrupt)
    try:
        verb.run(arguments)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (RetinexError, OSError) as error:
        problem = str(error)
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_PACKAGES:
            raise
        problem = f"{error.name} is missing: pip install {' '.join(TRAINING_PACKAGES)}"
    else:
        return 0
    print(f"retinex {arguments.verb}: {problem}", file=sys.stderr)
    return 1
