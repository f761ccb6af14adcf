"""From finished runs to tables, figures and one web page."""

from pathlib import Path

from scr_usb.errors import ScrError
from scr_usb.report import clouds, figures, formats, page, runs, tables
from scr_usb.storage import files

_MARK = ".scr_usb_report"
_OWN = ("results.md", "results.csv", "results.tex", "report.html", "figures")


def write(runs_dir: Path, out: Path, baseline: str | None = None) -> str:
    """Replace the report in `out`, and return its tables as Markdown."""
    if not (out / _MARK).exists() and (taken := [name for name in _OWN if (out / name).exists()]):
        raise ScrError(f"{out} holds {taken[0]}, which no report wrote. Name another --out.")
    found = tables.build(runs.load(runs_dir), baseline)
    pictures = {}
    for table in found:
        pictures[f"curves_{table.slug}"] = figures.curves(table)
        pictures[f"confusion_{table.slug}"] = figures.confusion(table)
    pictures = {name: p for name, p in pictures.items() if p.png} | clouds.of_each_corpus(found)

    markdown = formats.markdown(found)
    files.write_text(out / _MARK, "scr-usb report may replace its own files in this folder.\n")
    texts = (markdown, formats.csv(found), formats.latex(found), page.html(found, pictures))
    for name, text in zip(_OWN, texts, strict=False):
        files.write_text(out / name, text)
    with files.atomic(out / "figures") as scratch:
        scratch.mkdir()
        for name, picture in pictures.items():
            (scratch / f"{name}.png").write_bytes(picture.png)
    return markdown
