"""`scr-usb export`."""

from argparse import ArgumentParser
from pathlib import Path

from scr_usb.errors import ScrError
from scr_usb.run_folder import model_folder


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", type=Path, help="the --out of fit, a run folder, or a model")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder [MODEL/onnx]")
    given = parser.parse_args(argv)
    model, out = model_folder(given.model), given.out or given.model / "onnx"
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise ScrError(f"{out} exists. Name a new folder with --out, or remove that one.")

    from scr_usb.inference import onnx

    difference = onnx.export(model, out)
    print(f"{out / 'model.onnx'}: its probabilities are within {difference:.1e} of the model's.")
