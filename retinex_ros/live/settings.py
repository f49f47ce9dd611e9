"""The Enhancer's settings. The ROS parameters and the command's flags are made from this one class."""

import math
from dataclasses import dataclass

from retinex_ros.config_field import check_settings, setting

PROVIDERS = ("auto", "tensorrt", "cuda", "cpu")
# The settings that shape the picture, as against those that choose and place the model.
CONTROLS = ("strength", "brightness", "max_gain", "shadow_lift", "adaptation_time", "temporal", "dehaze", "black_level")


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str = setting("", "ONNX file from `retinex export`; empty for the shipped model")
    provider: str = setting("auto", "where the model runs; auto is the fastest that works", choices=PROVIDERS)
    precision: str = setting("fp16", "of the full-size networks on a GPU", choices=("fp16", "fp32"))
    engine_cache: str = setting("", "folder for TensorRT's engines; empty for ~/.cache/retinex_ros/engines")
    threads: int = setting(2, "CPU threads for the model", span=(1, 256))
    strength: float = setting(1.0, "how much to enhance; 0 leaves the picture as it is", span=(0, 1), live=True)
    brightness: float = setting(1.0, "factor on the brightness that the model aims for", span=(0.25, 4), live=True)
    max_gain: float = setting(48.0, "the most that the light is amplified, anywhere", span=(1, 128), live=True)
    shadow_lift: float = setting(1.0, "how far to open shadows beside lit areas; 0 is the network alone", span=(0, 2))
    adaptation_time: float = setting(2.0, "seconds over which a stream's exposure adapts; 0 is at once", span=(0, 60))
    temporal: bool = setting(
        True, "average a stream's aligned frames; if false, each picture is of one frame", live=True
    )
    dehaze: float = setting(1.0, "how much of the veil of dust to take off; 0 is none", span=(0, 1), live=True)
    black_level: float = setting(
        -1.0, "the camera's level with no light, of 255; -1 finds it", span=(-1, 128), live=True
    )

    def __post_init__(self) -> None:
        check_settings(self)

    def adaptation(self, elapsed: float | None) -> float:
        """The share of the exposure that comes from a frame, `elapsed` seconds after the one before."""
        return 1.0 if elapsed is None or not self.adaptation_time else 1 - math.exp(-elapsed / self.adaptation_time)
