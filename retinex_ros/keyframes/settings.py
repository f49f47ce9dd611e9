"""The settings that choose keyframes, for keyframe_node and for `retinex refine` alike."""

from dataclasses import dataclass

from retinex_ros.config_field import check_settings, setting


@dataclass(frozen=True, kw_only=True)
class SelectionSettings:
    min_interval: float = setting(2.0, "the least seconds between keyframes, by their stamps", span=(0, 86_400))
    min_change: float = setting(0.5, "the share of the view that must change; a pan counts fivefold", span=(0.2, 0.9))
    neighbours: int = setting(3, "frames on each side that are merged into a keyframe", span=(0, 15))

    def __post_init__(self) -> None:
        check_settings(self)
