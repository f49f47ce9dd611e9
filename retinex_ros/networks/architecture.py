"""The settings that define a network. No torch here, so that `retinex --help` stays quick."""

from dataclasses import dataclass
from typing import Any

from retinex_ros.errors import RetinexError

REALTIME, PLAIN, IMPROVED, U_NET = PRESETS = ("realtime", "retinex-net", "improved", "u-net")
# The paper gives no widths. Its networks work on single pixels, and have neither surround nor curve.
PUBLISHED_SHAPE: dict[str, Any] = {
    "block": 1,
    "widths": (32, 48, 64),
    "decomposition_width": 32,
    "enhancement_width": 32,
    "surround_widths": (),
    "curve": False,
}
# The nine-layer enhancement halves the picture three times.
PUBLISHED_MULTIPLE = 8


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """`block` is the side of the pixel blocks that the restoration works on; `widths` has an entry a U-Net level."""

    preset: str = REALTIME
    block: int = 4
    widths: tuple[int, ...] = (16, 32, 48)
    decomposition_width: int = 16
    enhancement_width: int = 16
    # Of the coarser levels through which the enhancement sees the whole view. With none, it sees a quarter of it.
    surround_widths: tuple[int, ...] = (32, 48, 64)
    attention: bool = True
    # Whether the added light follows a square root, as a camera's own curve does out of the dark, or is only a gain.
    curve: bool = True

    def __post_init__(self) -> None:
        light_widths = (self.decomposition_width, self.enhancement_width, *self.surround_widths)
        if not self.widths or min(self.block, *self.widths, *light_widths) < 1:
            raise RetinexError(f"the block size and every width must be 1 or more: {self}")

    @property
    def size_multiple(self) -> int:
        """What a picture's height and width must divide by."""
        coarsest_stride = self.block * 2 ** (len(self.widths) - 1)
        return coarsest_stride if self.preset == REALTIME else max(coarsest_stride, PUBLISHED_MULTIPLE)

    @classmethod
    def of_preset(cls, preset: str = REALTIME, **changes: Any) -> "Architecture":
        if preset == REALTIME:
            return cls(**changes)
        if fixed := changes.keys() & {"block", "surround_widths", "curve"}:
            raise RetinexError(f"only the {REALTIME} preset has {', '.join(sorted(fixed))}")
        return cls(preset=preset, **(PUBLISHED_SHAPE | changes))
