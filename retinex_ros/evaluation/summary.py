"""From each frame's scores to means, deviations, significance, and plain words on what was won and lost."""

import math
from typing import NamedTuple

import numpy as np

from retinex_ros.errors import require
from retinex_ros.evaluation.baselines import OURS, RAW
from retinex_ros.evaluation.comparison import Scored
from retinex_ros.image import Array

HIGHER, LOWER, NEITHER = 1, -1, 0


class Metric(NamedTuple):
    label: str
    better: int
    decimals: int
    meaning: str


METRICS = {
    "psnr": Metric("PSNR, dB", HIGHER, 2, "Closeness to the reference, capped at 50 for each image"),
    "ssim": Metric("SSIM", HIGHER, 3, "Likeness of local structure to the reference's"),
    "rmse": Metric("RMSE", LOWER, 1, "Error from the reference, in levels of 255"),
    "niqe": Metric("NIQE", LOWER, 2, "Distance from the statistics of natural photographs"),
    "brisque": Metric("BRISQUE", LOWER, 1, "Distortion, as viewers would rate it, from 0 to 100"),
    "ceiq": Metric("CEIQ", HIGHER, 2, "Contrast, as viewers would rate it"),
    "matches": Metric("Matches", HIGHER, 0, "Of 1,000 ORB features, those that fit one motion from the frame before"),
    "track_length": Metric("Track length", HIGHER, 2, "The frames for which those features have been followed"),
    "flicker": Metric("Flicker, %", LOWER, 2, "How far a frame's mean level is from its two neighbours'"),
    "clipped": Metric("Clipped, %", LOWER, 2, "Pixels that have reached white and were not near it"),
    "brightness": Metric("Brightness", NEITHER, 0, "Mean grey, out of 255"),
    "milliseconds": Metric("Time, ms", NEITHER, 1, "For each frame, on this computer"),
}


class Column(NamedTuple):
    """One metric: [frames, methods], for the frames on which every method has a score, and those frames' numbers."""

    metric: Metric
    methods: list[str]
    values: Array
    frames: list[int]

    @property
    def means(self) -> dict[str, float]:
        return dict(zip(self.methods, self.values.mean(0).tolist(), strict=True))

    @property
    def deviations(self) -> dict[str, float]:
        deviations = self.values.std(0, ddof=min(len(self.values) - 1, 1))
        return dict(zip(self.methods, deviations.tolist(), strict=True))

    @property
    def friedman(self) -> float | None:
        """The chance of rankings this consistent if the methods were alike. None where the test does not apply."""
        if not self.metric.better or len(self.methods) < 3 or len(self.values) < 2 or not np.ptp(self.values, 1).any():
            return None
        return float(require("scipy.stats").friedmanchisquare(*self.values.T).pvalue)

    def shown(self, value: float) -> str:
        return f"{value:.{self.metric.decimals}f}"

    def merit(self, method: str) -> float:
        """A difference that the table does not show is a tie."""
        return self.metric.better * float(self.shown(self.means[method]))

    def is_best(self, method: str) -> bool:
        merits = list(map(self.merit, self.methods))
        return self.merit(method) == max(merits) > min(merits)

    def cell(self, method: str) -> str:
        return f"{self.shown(self.means[method])} ± {self.shown(self.deviations[method])}"


def columns_of(scored: list[Scored]) -> dict[str, Column]:
    methods, columns = list(scored[0].scores), {}
    for key, metric in METRICS.items():
        values = np.array([[frame.scores[method].get(key, math.nan) for method in methods] for frame in scored])
        if (whole := np.isfinite(values).all(1)).any():
            columns[key] = Column(metric, methods, values[whole], np.flatnonzero(whole).tolist())
    return columns


def verdicts(columns: dict[str, Column]) -> list[tuple[str, str]]:
    """For each metric, "win", "loss" or "tie", and a sentence. To be behind any method at all is a loss."""
    lines = []
    for column in (column for column in columns.values() if column.metric.better and OURS in column.methods):
        others = sorted((method for method in column.methods if method != OURS), key=column.merit, reverse=True)
        ahead = [method for method in others if column.merit(method) > column.merit(OURS)]
        if others:
            if ahead:
                kind, words = "loss", "is behind"
            elif column.merit(others[0]) == column.merit(OURS):
                kind, words = "tie", "ties with"
            else:
                kind, words = "win", "is ahead of"
            named = ", ".join(f"{method} ({column.shown(column.means[method])})" for method in ahead or others[:1])
            rest = " and the rest" if kind == "win" and len(others) > 1 else ""
            if ahead and column.merit(RAW) < column.merit(OURS):
                rest = f", but ahead of {RAW} ({column.shown(column.means[RAW])})"
            ours = f"{OURS} ({column.shown(column.means[OURS])})"
            lines.append((kind, f"{column.metric.label}: {ours} {words} {named}{rest}"))
    return lines
