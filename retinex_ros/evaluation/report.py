"""An evaluation as a table, as JSON and as one HTML page."""

import io
import json
import math
from typing import NamedTuple

from retinex_ros.errors import require
from retinex_ros.evaluation.baselines import OURS, RAW
from retinex_ros.evaluation.comparison import Example, Scored
from retinex_ros.evaluation.summary import Column, verdicts
from retinex_ros.pages import embedded, render

FORMAT = 1
ARROWS = {1: " ↑", -1: " ↓", 0: ""}
STYLE = {"text.parse_math": False, "font.size": 9, "figure.facecolor": "none", "axes.facecolor": "none"}


class Report(NamedTuple):
    source: str
    sequence: bool
    scored: list[Scored]
    columns: dict[str, Column]
    examples: list[Example]
    notes: list[str]
    settings: dict[str, object]

    @property
    def methods(self) -> list[str]:
        return list(self.scored[0].scores)


def heading(column: Column) -> str:
    return column.metric.label + ARROWS[column.metric.better]


def significance(column: Column) -> str:
    return "" if (chance := column.friedman) is None else f"{chance:.2g}"


def as_text(report: Report) -> str:
    rows = [["", *report.methods, "Friedman p"]]
    for column in report.columns.values():
        cells = [column.cell(method) + (" *" if column.is_best(method) else "") for method in report.methods]
        rows.append([heading(column), *cells, significance(column)])
    widths = [max(map(len, cells)) + 2 for cells in zip(*rows, strict=True)]
    table = ["".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    words = [f"{kind:5}{sentence}" for kind, sentence in verdicts(report.columns)]
    legend = f"{len(report.scored)} frames; mean ± deviation; * is the best"
    return "\n".join([legend, *table, "", *words, *report.notes])


def finite_scores(scores: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    return {name: {key: value for key, value in own.items() if math.isfinite(value)} for name, own in scores.items()}


def as_json(report: Report) -> bytes:
    summary = {
        key: {"mean": each.means, "deviation": each.deviations, "frames": len(each.frames), "friedman_p": each.friedman}
        for key, each in report.columns.items()
    }
    frames = [{"name": name, "scores": finite_scores(scores)} for name, scores in report.scored]
    contents = {"input": report.source, "settings": report.settings, "notes": report.notes, "summary": summary}
    return json.dumps({"retinex_ros.format": FORMAT, **contents, "frames": frames}, indent=1).encode()


def plot(column: Column, *, sequence: bool) -> str:
    """Each frame's score: along a sequence as lines, and for stills as boxes."""
    with require("matplotlib.style").context(["dark_background", STYLE]):
        figure = require("matplotlib.figure").Figure(figsize=(5.2, 2.8), layout="constrained")
        axes = figure.subplots()
        names = [method.encode(errors="replace").decode()[-24:] for method in column.methods]
        if sequence and len(column.frames) > 1:
            lines = axes.plot([frame + 1 for frame in column.frames], column.values, linewidth=1)
            figure.legend(lines, names, loc="outside right upper", frameon=False)
            axes.set_xlabel("scored frame")
        else:
            axes.boxplot(column.values)
            axes.set_xticks(range(1, len(names) + 1), names, rotation=20)
        axes.set_title(heading(column))
        figure.savefig(drawing := io.BytesIO(), format="svg", transparent=True)
    return embedded(drawing.getvalue(), "image/svg+xml")


def as_html(report: Report) -> bytes:
    columns = list(report.columns.values())
    examples = [(name, {key: embedded(jpeg) for key, jpeg in pictures.items()}) for name, pictures in report.examples]
    return render(
        "report.html",
        title=f"Evaluation of {report.source}",
        report=report,
        verdicts=verdicts(report.columns),
        rows=[(heading(column), column, significance(column)) for column in columns],
        plots=[(heading(each), plot(each, sequence=report.sequence)) for each in columns if each.metric.better],
        examples=examples,
        first_pair=(RAW, OURS if OURS in report.methods else report.methods[-1]),
    )
