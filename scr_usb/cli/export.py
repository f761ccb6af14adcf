"""`scr-usb export`."""

from argparse import ArgumentParser
from pathlib import Path

from scr_usb.cli.arguments import add_model
from scr_usb.storage import files
from scr_usb.storage.run_folder import model_folder


def run(parser: ArgumentParser, argv: list[str]) -> None:
    add_model(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder [MODEL/onnx]")
    given = parser.parse_args(argv)
    model, out = model_folder(given.model), given.out or given.model / "onnx"
    files.check_new_folder(out)

    from scr_usb.inference import onnx

    difference = onnx.export(model, out)
    print(f"{out / 'model.onnx'}: its probabilities are within {difference:.1e} of the model's.")
