"""`scr-usb predict`."""

from argparse import ArgumentParser
from pathlib import Path

from scr_usb.cli.arguments import add_model_and_file
from scr_usb.data.reader import open_texts
from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.output.spreadsheet import SEPARATORS
from scr_usb.storage import files
from scr_usb.storage.run_folder import model_folder


def run(parser: ArgumentParser, argv: list[str]) -> None:
    add_model_and_file(parser)
    parser.add_argument("--out", type=Path, required=True, help="a .csv or .tsv file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    given = parser.parse_args(argv)
    model = model_folder(given.model)
    files.check_output(given.out, given.file, given.overwrite)
    if given.out.suffix.lower() not in SEPARATORS:
        raise ScrError(f"{given.out}: predictions are CSV or TSV. End the name in .csv or .tsv.")
    table = open_texts(given.file, given.text_column)

    from scr_usb.compute import memory
    from scr_usb.inference import label_file
    from scr_usb.inference.predictor import Predictor

    memory.keep_few_kernels()
    predictor = Predictor(model, given.exact)
    with progress.counter("rows labelled") as advance:
        counts = label_file.write(predictor, table, given.out, advance)
    print(
        f"{counts.rows:,} rows labelled from the column '{table.names[table.text_at]}': {given.out}"
    )
    if counts.truncated:
        print(f"{counts.truncated:,} texts were too long for the model, which read their start.")
