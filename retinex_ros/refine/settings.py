"""The Refiner's settings. No torch here, so that `retinex refine --help` stays quick."""

from dataclasses import asdict, dataclass

from retinex_ros.config_field import setting
from retinex_ros.errors import RetinexError
from retinex_ros.live.settings import Settings

PAPER_SIZE, PAPER_STEPS = 512, 300
DEFAULT_SIZE, DEFAULT_STEPS = 64, 30
# Settings that decide where the work is done, or that only a stream has. They leave the picture as it is.
INCIDENTAL = ("provider", "precision", "engine_cache", "threads", "adaptation_time", "temporal", "device")


@dataclass(frozen=True, kw_only=True)
class RefineSettings(Settings):
    paper: bool = setting(False, "run CGNet as published, on the raw image, in place of the refinement")
    gamma: float = setting(0.5, "the share of the illumination that is divided out (equation 8)", span=(0, 1))
    reflectance_depth: int = setting(6, "levels of the reflectance's generator", span=(1, 8))
    illumination_depth: int = setting(4, "levels of the illumination's generator", span=(1, 8))
    residual: bool = setting(True, "give the encoders' dual convolutions their residual branch")
    attention: bool = setting(True, "channel attention on downsampling and on the skips")
    consistency_weight: float = setting(1.0, "of the illumination's likeness to max RGB (equation 2)", span=(0, 100))
    reflectance_weight: float = setting(1e-4, "of the reflectance's total variation (equation 4)", span=(0, 100))
    smoothness_weight: float = setting(0.5, "of the illumination's smoothness (equation 5)", span=(0, 100))
    size: int = setting(0, "side of the square that CGNet fits; 0 is 64, or 512 for the paper", span=(0, 1024))
    steps: int = setting(0, "the most steps of the fit; 0 is 30, or 300 for the paper", span=(0, 100_000))
    seed: int = setting(0, "decides the generators' first weights and their noise", span=(0, 2**32))
    device: str = setting("auto", "where CGNet is fitted; auto prefers CUDA", choices=("auto", "cuda", "cpu"))

    def __post_init__(self) -> None:
        super().__post_init__()
        depth = max(self.reflectance_depth, self.illumination_depth)
        # Batch normalisation needs more than one pixel at the coarsest level.
        if self.side < 2**depth:
            raise RetinexError(f"a depth of {depth} needs a size of {2**depth} or more, not {self.side}")

    @property
    def side(self) -> int:
        return self.size or (PAPER_SIZE if self.paper else DEFAULT_SIZE)

    @property
    def max_steps(self) -> int:
        return self.steps or (PAPER_STEPS if self.paper else DEFAULT_STEPS)

    def recorded(self) -> dict[str, object]:
        """Those that shape the picture."""
        shaping = {name: value for name, value in asdict(self).items() if name not in INCIDENTAL}
        return shaping | {"size": self.side, "steps": self.max_steps}
