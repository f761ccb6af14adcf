"""Learning curves (the paper's Figure 4) and confusion matrices, with a panel for each method."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scr_usb.report.tables import Table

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


@contextmanager
def panels(picture: Picture, titles: Sequence[str], **options: Any) -> Iterator[list[Any]]:
    """Yield axes for each title, and on leaving put the drawing into `picture`."""
    columns = min(4, len(titles))
    rows = -(-len(titles) // columns)
    # A dollar sign in a label is not the start of a formula.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((3.4 * columns, 3 * rows + 0.3), dpi=120, layout="constrained")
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
        with BytesIO() as buffer, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format="png")
            picture.png = buffer.getvalue()


def curves(table: Table) -> Picture:
    rows = [row for row in table.rows if row.runs and row.runs[0].folder.curve.exists()]
    picture = Picture("Accuracy during training. Bands span the seeds that reached a step.")
    if not rows:
        return picture
    with panels(picture, [row.method for row in rows], sharey=True) as axes:
        lines = {}
        for row, one in zip(rows, axes, strict=True):
            points = pd.DataFrame([point for run in row.runs for point in run.folder.read_curve()])
            for key in (key for key in _CURVES if key in points):
                name, colour = _CURVES[key]
                by_step = points.groupby("step")[key].agg(["mean", "min", "max"]).dropna() * 100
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
