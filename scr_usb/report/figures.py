"""Learning curves (the paper's Figure 4), scores by the number of labels, confusion matrices."""

import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scr_usb.report.tables import METRICS, Row, Table

_CURVES = {
    "train/accuracy": ("Training", "#999999"),
    "eval/accuracy": ("Validation", "#0072b2"),
    "train/pseudo_label_accuracy": ("Pseudo-labels", "#d55e00"),
}
_MOST_CLASSES_WITH_NUMBERS = 8


@dataclass
class Picture:
    caption: str
    png: bytes = b""
    pdf: bytes = b""


@contextmanager
def panels(
    picture: Picture, titles: Sequence[str], width: float = 3.4, **options: Any
) -> Iterator[list[Any]]:
    """Yield axes for each title, and on leaving put the drawing into `picture`."""
    columns = min(4, len(titles))
    rows = -(-len(titles) // columns)
    # A dollar sign in a label is not the start of a formula. Publishers refuse Type 3 fonts.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}):
        figure = Figure((width * columns, 3 * rows + 0.3), dpi=120, layout="constrained")
        axes = list(
            figure.subplots(
                rows, columns, squeeze=False, gridspec_kw={"wspace": 0.06}, **options
            ).flat
        )
        for spare in axes[len(titles) :]:
            spare.remove()
        for one, title in zip(axes, titles, strict=False):
            one.set_title(textwrap.fill(title, 38))
        yield axes[: len(titles)]
        with BytesIO() as png, BytesIO() as pdf, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(png, format="png")
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            picture.png, picture.pdf = png.getvalue(), pdf.getvalue()


def _over_seeds(row: Row, key: str) -> pd.DataFrame:
    """In per cent, by step."""
    points = [point for run in row.runs for point in run.folder.read_curve() if key in point]
    by_step = pd.DataFrame(points, columns=["step", key], dtype=float).groupby("step")[key]
    return by_step.agg(["mean", "min", "max"]).dropna() * 100


def _style(number: int) -> dict[str, Any]:
    """Of one method among several. The markers tell them apart in black and white too."""
    return {"color": f"C{number % 10}", "marker": "os^vD<>"[number % 7], "markersize": 3}


def _legend(axes: Any, lines: Mapping[str, Any]) -> None:
    names = [textwrap.fill(name, 30) for name in lines]
    axes.figure.legend(lines.values(), names, loc="outside right upper")


def overlay(table: Table) -> Picture:
    found = {row.method: _over_seeds(row, "eval/accuracy")["mean"] for row in table.rows}
    means = {name: mean for name, mean in found.items() if len(mean)}
    picture = Picture("Validation accuracy of each method, as the mean over seeds.")
    if len(means) > 1:
        with panels(picture, [table.title], width=6.8) as [axes]:
            lines = {
                name: axes.plot(mean, **_style(number))[0]
                for number, (name, mean) in enumerate(means.items())
            }
            axes.set(xlabel="Step", ylabel="Validation accuracy (%)")
            axes.grid(alpha=0.3)
            _legend(axes, lines)
    return picture


def by_labels(tables: Sequence[Table]) -> dict[str, Picture]:
    """For each corpus and protocol that has several numbers of labels."""
    pictures = {}
    for (dataset, _), grouped in groupby(tables, lambda table: (table.dataset, table.protocol)):
        if len(own := list(grouped)) < 2:
            continue
        series: dict[str, dict[int, Row]] = defaultdict(dict)
        for row in (row for table in own for row in table.rows if row.runs):
            series[row.method][row.runs[0].result["num_labels"]] = row
        picture = Picture("Test scores by training labels. Bars are standard deviations.")
        with panels(picture, [dataset] * len(METRICS), width=4.2) as axes:
            for one, (metric, title) in zip(axes, METRICS.items(), strict=True):
                lines = {}
                for number, (name, rows) in enumerate(series.items()):
                    means, spreads = zip(*(r.scores[metric] for r in rows.values()), strict=True)
                    lines[name] = one.errorbar([*rows], means, spreads, **_style(number))
                counts = [table.num_labels for table in own]
                one.set(xscale="log", xlabel="Training labels", ylabel=f"{title} (%)")
                one.set_xticks(counts, map(str, counts))
                one.minorticks_off()
                one.grid(alpha=0.3)
            _legend(axes[0], lines)
        pictures[f"labels_{own[0].slug}"] = picture
    return pictures


def curves(table: Table) -> Picture:
    rows = [row for row in table.rows if row.runs and row.runs[0].folder.curve.exists()]
    picture = Picture("Accuracy during training. Bands span the seeds that reached a step.")
    if not rows:
        return picture
    with panels(picture, [row.method for row in rows], sharey=True) as axes:
        lines = {}
        for row, one in zip(rows, axes, strict=True):
            for key, (name, colour) in _CURVES.items():
                if (by_step := _over_seeds(row, key)).empty:
                    continue
                (lines[name],) = one.plot(by_step["mean"], color=colour, marker=".", markersize=3)
                one.fill_between(
                    by_step.index, by_step["min"], by_step["max"], fc=colour, alpha=0.2
                )
            one.set(xlabel="Step", xlim=(0, None))
            one.locator_params(axis="x", nbins=5)
            one.grid(alpha=0.3)
        axes[0].set(ylabel="Accuracy (%)")
        axes[0].figure.legend(lines.values(), lines, loc="outside lower center", ncols=3)
    return picture


def confusion(table: Table) -> Picture:
    rows = [row for row in table.rows if row.runs]
    classes = [
        textwrap.shorten(name, 24, placeholder="…") for name in rows[0].runs[0].result["classes"]
    ]
    picture = Picture("Where the test rows of each true class went, in per cent, over all seeds.")
    with panels(picture, [row.method for row in rows]) as axes:
        for row, one in zip(rows, axes, strict=True):
            counts = np.sum([run.confusion() for run in row.runs], axis=0)
            shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1)
            one.imshow(shares, cmap="Blues", vmin=0, vmax=100)
            one.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
            one.set_yticks(range(len(classes)), classes)
            one.set(xlabel="Predicted", ylabel="True")
            if len(classes) <= _MOST_CLASSES_WITH_NUMBERS:
                for (y, x), share in np.ndenumerate(shares):
                    colour = "white" if share > 55 else "black"
                    one.text(x, y, f"{share:.0f}", ha="center", va="center", color=colour)
    return picture
