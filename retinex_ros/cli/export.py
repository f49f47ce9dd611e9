"""Write a checkpoint as an ONNX model, and check that it agrees with torch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from retinex_ros.errors import RetinexError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="best.pt or last.pt from `retinex train`")
    parser.add_argument("model", type=Path, help="the .onnx file to write")
    parser.add_argument("--force", action="store_true", help="replace an existing model")


def run(arguments: Namespace) -> None:
    if arguments.model.suffix != ".onnx":
        raise RetinexError(f"{arguments.model} must end in .onnx")
    if arguments.model.exists() and not arguments.force:
        raise RetinexError(f"{arguments.model} exists: add --force to replace it")

    from retinex_ros.training.checkpoints import load_checkpoint
    from retinex_ros.training.export import export

    difference = export(load_checkpoint(arguments.checkpoint)[0], arguments.model)
    print(f"{arguments.model}: differs from torch by at most {difference} of 255 levels")
