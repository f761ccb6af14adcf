"""A report's folder."""

from pathlib import Path

from scr_usb.report import clouds, figures, formats, page, runs, summary, tables
from scr_usb.storage.ownership import Manifest

_TEXTS = ("results.md", "results.csv", "results.tex", "summary.md", "summary.tex", "report.html")


def write(runs_dir: Path, out: Path, baseline: str | None = None, error_rate: bool = False) -> str:
    """Replace the report in `out`, and return its tables as Markdown."""
    manifest = Manifest(out)
    own = [out / name for name in (*_TEXTS, "figures")]
    manifest.check(own, "Or: Name another --out.", [runs_dir])
    found = tables.build(runs.load(runs_dir), baseline)
    overview, details = summary.grids(found, error_rate), formats.grids(found)

    pictures = {}
    for table in found:
        pictures[f"overlay_{table.slug}"] = figures.overlay(table)
        pictures[f"curves_{table.slug}"] = figures.curves(table)
        pictures[f"confusion_{table.slug}"] = figures.confusion(table)
    pictures |= figures.by_labels(found) | clouds.of_each_corpus(found)
    pictures = {name: picture for name, picture in pictures.items() if picture.png}
    sections = [
        page.Section(grid, [p for n, p in pictures.items() if n.partition("_")[2] == grid.label])
        for grid in overview + details
    ]

    texts = (
        *(formats.markdown(details), formats.csv(found), formats.latex(details)),
        *(formats.markdown(overview), formats.latex(overview), page.html(sections)),
    )
    for name, text in zip(_TEXTS, texts, strict=True):
        manifest.write_text(out / name, text)
    with manifest.writing(out / "figures") as scratch:
        scratch.mkdir()
        for name, picture in pictures.items():
            (scratch / f"{name}.png").write_bytes(picture.png)
            (scratch / f"{name}.pdf").write_bytes(picture.pdf)
    return texts[0]
