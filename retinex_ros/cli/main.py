"""The parser, and the one place where an error becomes a line and an exit status."""

import sys
from argparse import ArgumentParser

from retinex_ros.cli import benchmark, enhance, export, train
from retinex_ros.errors import RetinexError

VERBS = {"enhance": enhance, "benchmark": benchmark, "train": train, "export": export}
TRAINING_PACKAGES = ("torch", "onnx", "onnxscript")
INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    parser = ArgumentParser(prog="retinex", description="Low-light enhancement for robot cameras.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, verb in VERBS.items():
        verb.add_arguments(verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__))
    arguments = parser.parse_args(argv)
    try:
        VERBS[arguments.verb].run(arguments)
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
