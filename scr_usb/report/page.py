"""The report as one HTML file that loads nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from scr_usb.report import formats
from scr_usb.report.figures import Picture
from scr_usb.report.tables import Table


def html(tables: Sequence[Table], pictures: Mapping[str, Picture]) -> str:
    sections = [
        {
            "id": table.slug,
            "title": table.title,
            "caption": formats.caption(table),
            "cells": formats.cells(table),
            "pictures": [
                {"caption": picture.caption, "data": b64encode(picture.png).decode()}
                for name, picture in pictures.items()
                if name.partition("_")[2] == table.slug
            ],
        }
        for table in tables
    ]
    environment = Environment(
        loader=PackageLoader("scr_usb.report", ""), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(sections=sections, legend=formats.LEGEND)
