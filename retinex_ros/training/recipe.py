"""The settings that decide what a training run learns. No torch here, so that `retinex --help` stays quick."""

from dataclasses import dataclass

from retinex_ros.config_field import check_settings, setting


@dataclass(frozen=True, kw_only=True)
class Recipe:
    modules: str = setting("all", "which of the real-time network's learn", choices=("all", "restoration", "light"))
    steps: int = setting(36_000, "length of the run", span=(1, 1e9))
    batch: int = setting(16, "samples a step", span=(1, 4096))
    crop: int = setting(96, "side of a training crop, in pixels", span=(16, 4096))
    learning_rate: float = setting(1.5e-3, "the optimiser's peak rate", span=(0, 1))
    restoration_boost: float = setting(3.0, "factor on that rate for the real-time restoration", span=(0, 100))
    end_to_end: float = setting(1.0, "weight of the end-to-end losses beside the paper's", span=(0, 100))
    ssim_weight: float = setting(1.0, "of SSIM beside L1, among the end-to-end losses", span=(0, 100))
    uneven_share: float = setting(0.45, "share of the real thumbnails that are put under uneven light", span=(0, 0.9))
    painted_share: float = setting(0.2, "share of the simulated clips with strokes and lettering", span=(0, 1))
    validation_share: float = setting(
        0.08, "share of the scenes set aside; with 0, the last weights are the best", span=(0, 0.9)
    )
    seed: int = setting(0, "decides the split, the first weights and every sample", span=(0, 2**32))
    bfloat16: bool = setting(False, "mixed precision: faster on CUDA and on CPUs with AVX-512 BF16, slower on others")

    def __post_init__(self) -> None:
        check_settings(self)
