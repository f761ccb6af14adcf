"""The tables as Markdown, LaTeX and CSV. Names from users stay text in each."""

import math
from collections.abc import Sequence

import pandas as pd

from scr_usb.output.markup import latex_text, markdown_text
from scr_usb.output.spreadsheet import with_guard
from scr_usb.report.tables import METRICS, Estimate, Row, Table

LEGEND = (
    "Test scores in per cent: the mean ± the standard deviation over seeds. A gain is the mean "
    "difference from the baseline over the seeds that both have, ± half of its 95% t interval. One "
    "seed gives no interval, and settles nothing."
)


def cells(table: Table) -> list[list[str]]:
    """The header and the rows, without empty columns."""
    header = ["Method", "Seeds", *METRICS.values()]
    header += [*(f"{name} gain" for name in METRICS.values()), "The paper's"]
    columns = zip(header, *map(_cells, table.rows), strict=True)
    return [list(row) for row in zip(*(c for c in columns if any(c[1:])), strict=True)]


def _cells(row: Row) -> list[str]:
    return [
        row.method,
        str(len(row.runs) or ""),
        *(_number(row.scores[metric], ".2f") for metric in METRICS),
        *(_number(row.gains[metric], "+.2f") if row.gains else "" for metric in METRICS),
        " / ".join(f"{score:.2f}" for score in row.printed or ()),
    ]


def _number(estimate: Estimate, style: str) -> str:
    spread = "" if math.isnan(estimate.spread) else f" ± {estimate.spread:.2f}"
    return f"{estimate.mean:{style}}{spread}"


def caption(table: Table) -> str:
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


def markdown(tables: Sequence[Table]) -> str:
    parts = [LEGEND]
    for table in tables:
        header, *rows = ([*map(markdown_text, row)] for row in cells(table))
        rule = ["---", *["---:"] * (len(header) - 1)]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        parts += [f"## {markdown_text(table.title)}", markdown_text(caption(table)), lines]
    return "\n\n".join(parts) + "\n"


def latex(tables: Sequence[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        grid = cells(table)
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in grid)
        words = latex_text(f"{table.title}. {caption(table)} {LEGEND}")
        lines += [
            r"\begin{table*}\centering\small",
            rf"\caption{{{words}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{table*}", ""),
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
