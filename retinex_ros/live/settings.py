"""The Enhancer's settings. The ROS parameters and the command's flags are made from this one class."""

from dataclasses import dataclass, field, fields
from typing import Any

from retinex_ros.errors import RetinexError

PROVIDERS = ("auto", "cuda", "cpu")
# The settings that shape the picture, as against those that choose and place the model.
CONTROLS = ("strength", "brightness", "max_gain", "shadow_lift", "adaptation_time")


def setting(default: Any, description: str, **limits: Any) -> Any:
    """A field with its description and, optionally, its `choices` or its `span` (lowest, highest)."""
    return field(default=default, metadata={"description": description, **limits})


def check_settings(settings: Any) -> None:
    """Refuse any field of a dataclass of `setting`s that has the wrong type or is out of its limits."""
    for entry in fields(settings):
        value, kind = getattr(settings, entry.name), type(entry.default)
        accepted = (int, float) if kind is float else kind
        if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
            raise RetinexError(f"{entry.name} must be of type {kind.__name__}, not {value!r}")
        if (choices := entry.metadata.get("choices")) and value not in choices:
            raise RetinexError(f"{entry.name} must be one of {', '.join(choices)}, not {value!r}")
        if (span := entry.metadata.get("span")) and not span[0] <= value <= span[1]:
            raise RetinexError(f"{entry.name} must be from {span[0]:g} to {span[1]:g}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str = setting("", "ONNX file from `retinex export`; empty for the shipped model")
    provider: str = setting("auto", "where the model runs; auto is CUDA if it works, else CPU", choices=PROVIDERS)
    threads: int = setting(2, "CPU threads for the model", span=(1, 256))
    strength: float = setting(1.0, "how much to enhance; 0 leaves the picture as it is", span=(0, 1))
    brightness: float = setting(1.0, "factor on the brightness that the model aims for", span=(0.25, 4))
    max_gain: float = setting(48.0, "the most that any part of the picture is amplified", span=(1, 128))
    shadow_lift: float = setting(1.0, "how far to open shadows beside lit areas; 0 is the network alone", span=(0, 2))
    adaptation_time: float = setting(2.0, "seconds over which a stream's exposure adapts; 0 is at once", span=(0, 60))

    def __post_init__(self) -> None:
        check_settings(self)

    def controls(self, adaptation: float) -> list[float]:
        """The model's `controls` input."""
        return [self.strength, self.brightness, self.max_gain, self.shadow_lift, adaptation]
