"""Checks on where a command may write."""

from pathlib import Path

from retinex_ros.errors import RetinexError


def check_output(target: Path, source: Path, *, force: bool) -> None:
    if target.exists() and source.exists():
        if target.samefile(source):
            raise RetinexError(f"{target} is the input, which is never overwritten")
        if any(target.samefile(folder) for folder in source.resolve().parents):
            raise RetinexError(f"{target} holds the input, which is never overwritten")
    if target.exists() and not force:
        raise RetinexError(f"{target} exists: add --force to replace it")
