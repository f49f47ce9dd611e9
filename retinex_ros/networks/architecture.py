"""The settings of the network's one definition. No torch here, so that `retinex --help` stays quick."""

from dataclasses import dataclass

from retinex_ros.errors import RetinexError


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """`block` is the side of the pixel blocks that the restoration works on; `widths` has an entry a U-Net level."""

    block: int = 4
    widths: tuple[int, ...] = (16, 32, 48)
    decomposition_width: int = 16
    enhancement_width: int = 16
    # Of the coarser levels through which the enhancement sees the whole view. With none, it sees a quarter of it.
    surround_widths: tuple[int, ...] = (32, 48, 64)
    attention: bool = True
    # Whether relighting may follow a square root, as a camera's own curve does out of the dark, or is only a gain.
    curve: bool = True

    def __post_init__(self) -> None:
        light_widths = (self.decomposition_width, self.enhancement_width, *self.surround_widths)
        if not self.widths or min(self.block, *self.widths, *light_widths) < 1:
            raise RetinexError(f"the block size and every width must be 1 or more: {self}")

    @property
    def size_multiple(self) -> int:
        """What a picture's height and width must divide by."""
        return self.block << (len(self.widths) - 1)
