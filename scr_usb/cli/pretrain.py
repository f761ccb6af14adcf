"""`scr-usb pretrain`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from scr_usb import config
from scr_usb.cli.options import add_settings
from scr_usb.dialog.pretraining import pretrain
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.output.markup import terminal_text

KEYS = PretrainSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--c", "--config", "-c", metavar="FILE", help="a YAML config")
    parser.add_argument("--overwrite", action="store_true", help="discard the run folder's run")
    add_settings(parser, KEYS)
    parser.usage = "%(prog)s --c FILE [--overwrite] [--key value ...]"


def run(given: Namespace) -> None:
    if not (given.c or given.settings):
        raise ScrError("Name a config, such as --c configs/dialog/pretrain_dialog.yaml")
    in_file = config.normalise(config.read_yaml(given.c) if given.c else {})
    result = pretrain(in_file | given.settings, given.overwrite, [Path(given.c)] if given.c else [])
    for source, reply in result["samples"]:
        progress.show(f"{terminal_text(source or '(no message)')}\n  > {terminal_text(reply)}")
    progress.show(
        f"Validation cost {result['validation']['loss']:.3f} at step {result['best_step']}."
    )
    progress.show(f"Fine-tune it with: --net char_lstm --pretrain_path {result['run_folder']}")
