"""The settings that define a network. No torch here, so that `retinex --help` stays quick."""

from dataclasses import dataclass
from typing import Any

from retinex_ros.errors import RetinexError

REALTIME, PLAIN, IMPROVED, U_NET = PRESETS = ("realtime", "retinex-net", "improved", "u-net")
# The paper gives no widths. Its networks work on single pixels, and have no surround.
PUBLISHED_SHAPE: dict[str, Any] = {
    "widths": (32, 48, 64),
    "decomposition_width": 32,
    "enhancement_width": 32,
    "surround_widths": (),
}
# The nine-layer enhancement halves the picture three times.
PUBLISHED_MULTIPLE = 8
# The real-time restoration works on blocks of 4 pixels, and takes broad shapes from cells of 4 blocks.
REALTIME_MULTIPLE = 16


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """`widths` has an entry a U-Net level."""

    preset: str = REALTIME
    widths: tuple[int, ...] = (16, 24, 32)
    decomposition_width: int = 16
    enhancement_width: int = 24
    # Of the coarser levels through which the enhancement sees the whole view. With none, it sees a quarter of it.
    surround_widths: tuple[int, ...] = (32, 48)
    attention: bool = True

    def __post_init__(self) -> None:
        light_widths = (self.decomposition_width, self.enhancement_width, *self.surround_widths)
        if not self.widths or min(*self.widths, *light_widths) < 1:
            raise RetinexError(f"every width must be 1 or more: {self}")

    @property
    def size_multiple(self) -> int:
        """What a picture's height and width must divide by."""
        stride = 1 << (len(self.widths) - 1)
        return max(4 * stride, REALTIME_MULTIPLE) if self.preset == REALTIME else max(stride, PUBLISHED_MULTIPLE)

    @classmethod
    def of_preset(cls, preset: str = REALTIME, **changes: Any) -> "Architecture":
        if preset == REALTIME:
            return cls(**changes)
        if "surround_widths" in changes:
            raise RetinexError(f"only the {REALTIME} preset has surround_widths")
        return cls(preset=preset, **(PUBLISHED_SHAPE | changes))
