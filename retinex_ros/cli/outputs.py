"""Checks on where a command may write."""

from collections.abc import Sequence
from pathlib import Path

from retinex_ros.errors import RetinexError
from retinex_ros.media.bags.folder import METADATA, STORAGE_NAME, is_bag
from retinex_ros.media.images import OUTPUT_MARKER, is_image


def check_output(target: Path, source: Path, *, force: bool) -> None:
    if target.exists() and source.exists():
        if target.samefile(source):
            raise RetinexError(f"{target} is the input, which is never overwritten")
        if any(target.samefile(folder) for folder in source.resolve().parents):
            raise RetinexError(f"{target} holds the input, which is never overwritten")
        if is_inside(target, source) and is_bag(source) and is_bag(target):
            raise RetinexError(f"{target} is part of the input, which is never overwritten")
    # Without metadata.yaml, every storage file in a folder is part of its bag.
    beside_storage = target.resolve().parent == source.resolve() and STORAGE_NAME.fullmatch(target.name)
    if beside_storage and not (source / METADATA).exists():
        raise RetinexError(f"{target} would become part of the input: choose another folder")
    if target.exists() and not force:
        raise RetinexError(f"{target} exists: add --force to replace it")


def is_inside(target: Path, source: Path) -> bool:
    return source.resolve() in target.resolve().parents


def check_output_folder(target: Path, source: Path, files: Sequence[Path], *, force: bool) -> None:
    """For a folder that is to get a file of the same name for each of the source folder's `files`."""
    if not target.exists():
        return
    if not target.is_dir() or target.samefile(source):
        problem = "the input, which is never overwritten" if target.is_dir() else "not a folder"
        raise RetinexError(f"{target} is {problem}")
    if is_inside(target, source) and any(map(is_image, target.rglob("*"))) and not (target / OUTPUT_MARKER).exists():
        raise RetinexError(f"{target} holds some of the input, which is never overwritten")
    inputs = {path.resolve() for path in files}
    for path in (target / file.relative_to(source) for file in files):
        if path.resolve() in inputs:
            raise RetinexError(f"{path} is some of the input, which is never overwritten")
        if path.exists() and not force:
            raise RetinexError(f"{path} exists: add --force to replace it")


def mark_output_folder(target: Path, source: Path) -> None:
    if is_inside(target, source) and target.is_dir():
        (target / OUTPUT_MARKER).touch()
