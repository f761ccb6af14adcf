"""A report's folder."""

from pathlib import Path

from scr_usb.report import clouds, figures, formats, page, runs, tables
from scr_usb.storage.ownership import Manifest

_OWN = ("results.md", "results.csv", "results.tex", "report.html", "figures")


def write(runs_dir: Path, out: Path, baseline: str | None = None) -> str:
    """Replace the report in `out`, and return its tables as Markdown."""
    manifest = Manifest(out)
    manifest.check([out / name for name in _OWN], "Or: Name another --out.", [runs_dir])
    found = tables.build(runs.load(runs_dir), baseline)
    pictures = {}
    for table in found:
        pictures[f"curves_{table.slug}"] = figures.curves(table)
        pictures[f"confusion_{table.slug}"] = figures.confusion(table)
    pictures = {name: p for name, p in pictures.items() if p.png} | clouds.of_each_corpus(found)

    markdown = formats.markdown(found)
    texts = (markdown, formats.csv(found), formats.latex(found), page.html(found, pictures))
    for name, text in zip(_OWN, texts, strict=False):
        manifest.write_text(out / name, text)
    with manifest.writing(out / "figures") as scratch:
        scratch.mkdir()
        for name, picture in pictures.items():
            (scratch / f"{name}.png").write_bytes(picture.png)
    return markdown
