"""The tables as Markdown, LaTeX and CSV. Names from users stay text in each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from scr_usb.output.markup import latex_text, markdown_text
from scr_usb.output.spreadsheet import with_guard
from scr_usb.report.names import in_words
from scr_usb.report.tables import METRICS, Estimate, Row, Table

LEGEND = (
    "Test scores in per cent: the mean ± the standard deviation over seeds. A gain is the mean "
    "difference from the baseline over the seeds that both have, ± half of its 95% t interval. One "
    "seed gives no interval, and settles nothing."
)


class Cell(NamedTuple):
    text: str
    bold: bool = False


class Grid(NamedTuple):
    """A table in plain words, which each format escapes in its own way."""

    label: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]


def grids(tables: Sequence[Table]) -> list[Grid]:
    """Each table's scores, followed by the search behind them if there was one."""
    return [grid for table in tables for grid in (_scores(table), _search(table)) if grid.rows]


def _scores(table: Table) -> Grid:
    names = ["Method", "Seeds", *METRICS.values()]
    names += [*(f"{name} gain" for name in METRICS.values()), "The paper's"]
    columns = zip(names, *map(_cells, table.rows), strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    cells = [[*map(Cell, row)] for row in rows]
    return Grid(table.slug, table.title, f"{_caption(table)} {LEGEND}", [*header], cells)


def _search(table: Table) -> Grid:
    header = ["Method", "Settings", "Seeds", "Stopped early", "Validation score"]
    rows = [
        [
            *map(Cell, (row.method, in_words(draw["settings"]))),
            *(Cell(str(draw[count])) for count in ("seeds", "stopped")),
            Cell(f"{100 * draw['score']:.2f} {METRICS[draw['metric']]}", bold=not place),
        ]
        for row in table.rows
        for run in row.runs[:1]
        for place, draw in enumerate(run.search)
    ]
    caption = "Means over the search's seeds. Each method's winner is bold. No draw saw a test row."
    return Grid(f"search-{table.slug}", f"The search for {table.title}", caption, header, rows)


def _cells(row: Row) -> list[str]:
    return [
        row.method,
        str(len(row.runs) or ""),
        *(number(row.scores[metric], ".2f") for metric in METRICS),
        *(number(row.gains[metric], "+.2f") if row.gains else "" for metric in METRICS),
        " / ".join(f"{score:.2f}" for score in row.printed or ()),
    ]


def number(estimate: Estimate, style: str) -> str:
    spread = "" if math.isnan(estimate.spread) else f" ± {estimate.spread:.2f}"
    return f"{estimate.mean:{style}}{spread}"


def _caption(table: Table) -> str:
    first = min(table.runs, key=lambda run: run.result["labels"]["train"]).result
    labels = first["labels"]

    def listed(key: str) -> str:
        return " or ".join(
            sorted({str(run.settings[key]) for run in table.runs if key in run.settings})
        )

    baselines = " or ".join(sorted({row.baseline for row in table.rows if row.gains}))
    steps = f" At most {most} steps." if (most := listed("num_train_iter")) else ""
    return (
        f"{labels['train']:,} training labels in {len(first['classes'])} classes, "
        f"{labels['validation']:,} validation labels, {first['unlabelled']:,} unlabelled rows and "
        f"{labels['test']:,} test rows. Net: {listed('net')}.{steps}"
        f"{f' Baseline: {baselines}.' if baselines else ''}"
    )


def markdown(grids: Sequence[Grid]) -> str:
    def shown(cell: Cell) -> str:
        return f"**{markdown_text(cell.text)}**" if cell.bold else markdown_text(cell.text)

    parts = []
    for grid in grids:
        rule = ["---", *["---:"] * (len(grid.header) - 1)]
        rows = [map(markdown_text, grid.header), rule, *(map(shown, row) for row in grid.rows)]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts += [f"## {markdown_text(grid.title)}", markdown_text(grid.caption), lines]
    return "\n\n".join(parts) + "\n"


def latex(grids: Sequence[Grid]) -> str:
    def line(cells: Sequence[Cell]) -> str:
        # The braces keep a leading star from being read as part of the line break before it.
        form = {True: r"\textbf{%s}", False: "%s"}
        row = " & ".join(form[cell.bold] % latex_text(cell.text) for cell in cells)
        return rf"{'{}' * row.startswith('*')}{row} \\"

    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for grid in grids:
        label = grid.label.encode("ascii", "backslashreplace").decode().replace("\\", "")
        lines += [
            r"\begin{table*}\centering\small",
            rf"\caption{{{latex_text(f'{grid.title}. {grid.caption}')}}}\label{{tab:{label}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
            *(r"\toprule", line([*map(Cell, grid.header)]), r"\midrule", *map(line, grid.rows)),
            *(r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""),
        ]
    return "\n".join(lines)


def csv(tables: Sequence[Table]) -> str:
    records = []
    for table in tables:
        for row in table.rows:
            labels = (row.runs or table.runs)[0].result["labels"]
            record: dict[str, object] = {
                "dataset": with_guard(table.dataset),
                "protocol": table.protocol,
                "method": with_guard(row.method),
                "train_labels": labels["train"],
                "validation_labels": labels["validation"],
                "seeds": len(row.runs),
                "baseline": with_guard(row.baseline),
                "paired_seeds": row.paired_seeds,
            }
            for metric, printed in zip(METRICS, row.printed or (None, None), strict=True):
                gain = row.gains.get(metric, Estimate(math.nan))
                values = (*row.scores[metric], *gain, row.welch_p.get(metric), printed)
                suffixes = ("", "_sd", "_gain", "_gain_margin", "_welch_p", "_paper")
                record |= {metric + end: v for end, v in zip(suffixes, values, strict=True)}
            records.append(record)
    return pd.DataFrame(records).to_csv(index=False, lineterminator="\n", float_format="%.4f")
