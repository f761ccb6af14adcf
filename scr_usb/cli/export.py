"""`scr-usb export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from scr_usb.cli.arguments import add_model
from scr_usb.output import progress
from scr_usb.storage import files
from scr_usb.storage.ownership import Manifest
from scr_usb.storage.run_folder import model_folder


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder [MODEL/onnx]")


def run(given: Namespace) -> None:
    model, out = model_folder(given.model), given.out or given.model / "onnx"
    files.check_new_folder(out)

    from scr_usb.inference import onnx

    # Inside a fit or a run, an export is put on record, so that it goes when its model does.
    inside = model != given.model and out.resolve().is_relative_to(given.model.resolve())
    with (Manifest(given.model).writing if inside else files.atomic)(out) as scratch:
        difference = onnx.export(model, scratch)
    progress.show(
        f"{out / 'model.onnx'}: its probabilities are within {difference:.1e} of the model's."
    )
