"""Dataclass fields that describe and limit themselves, so that one class gives checks, flags and ROS parameters."""

from dataclasses import field, fields
from typing import Any

from retinex_ros.errors import RetinexError


def setting(default: Any, description: str, **traits: Any) -> Any:
    """A field, optionally with `choices`, a `span` (lowest, highest), or `live=True` if it may change at run time."""
    return field(default=default, metadata={"description": description, **traits})


def check_settings(settings: Any) -> None:
    """Refuse any field of a dataclass of `setting`s that has the wrong type or is out of its limits."""
    for entry in fields(settings):
        value, kind = getattr(settings, entry.name), type(entry.default)
        accepted = (int, float) if kind is float else kind
        if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
            raise RetinexError(f"{entry.name} must be of type {kind.__name__}, not {value!r}")
        if (choices := entry.metadata.get("choices")) and value not in choices:
            raise RetinexError(f"{entry.name} must be one of {', '.join(map(str, choices))}, not {value!r}")
        if (span := entry.metadata.get("span")) and not span[0] <= value <= span[1]:
            raise RetinexError(f"{entry.name} must be from {span[0]:g} to {span[1]:g}, not {value!r}")
