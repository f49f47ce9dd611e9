"""Flags made from a dataclass of settings."""

from argparse import BooleanOptionalAction, Namespace, _ActionsContainer
from dataclasses import fields
from pathlib import Path
from typing import Any


def add_flags(parser: _ActionsContainer, settings_class: Any, *, without: tuple[str, ...] = ()) -> None:
    for entry in fields(settings_class):
        if entry.name in without:
            continue
        flag = "--" + entry.name.replace("_", "-")
        help_text = entry.metadata["description"]
        if isinstance(entry.default, bool):
            parser.add_argument(flag, action=BooleanOptionalAction, default=entry.default, help=help_text)
        else:
            help_text += "" if entry.default == "" else f" (default {entry.default})"
            choices = entry.metadata.get("choices")
            parser.add_argument(flag, type=type(entry.default), default=entry.default, choices=choices, help=help_text)


def add_baselines(parser: _ActionsContainer, help_text: str) -> None:
    parser.add_argument("--against", type=Path, nargs="+", action="extend", default=[], metavar="ONNX", help=help_text)


def given(arguments: Namespace, settings_class: Any) -> dict[str, Any]:
    """The parsed values that belong to a dataclass."""
    values = {entry.name: getattr(arguments, entry.name, None) for entry in fields(settings_class)}
    return {name: value for name, value in values.items() if value is not None}


def count(text: str) -> int:
    """An argparse type: a whole number from 1 up."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def size(text: str) -> tuple[int, int]:
    """An argparse type: WIDTHxHEIGHT."""
    width, height = map(count, text.lower().split("x"))
    return width, height
