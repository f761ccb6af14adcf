"""The report as one HTML file that loads nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from scr_usb.report.figures import Picture
from scr_usb.report.formats import Grid


class Section(NamedTuple):
    grid: Grid
    pictures: Sequence[Picture] = ()


def html(sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("scr_usb.report", ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    return environment.get_template("page.html").render(sections=sections)
