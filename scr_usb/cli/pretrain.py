"""`scr-usb pretrain`."""

from argparse import ArgumentParser

from scr_usb import config
from scr_usb.cli.options import add_settings, given_settings
from scr_usb.dialog import pretrain
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.output.markup import terminal_text


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--c", "--config", "-c", metavar="FILE", help="a YAML config")
    parser.add_argument("--overwrite", action="store_true", help="discard the run folder's run")
    add_settings(parser, PretrainSettings)
    parser.usage = "%(prog)s --c FILE [--overwrite] [--key value ...]"
    given, rest = parser.parse_known_args(argv)
    if not argv:
        parser.error("name a config, such as --c configs/dialog/pretrain_dialog.yaml")
    in_file = config.normalise(config.read_yaml(given.c) if given.c else {})
    settings = in_file | config.normalise(given_settings(PretrainSettings, given, rest))
    result = pretrain(settings, given.overwrite)
    for source, reply in result["samples"]:
        print(terminal_text(source or "(no message)"), terminal_text(reply), sep="\n  > ")
    print(f"Validation cost {result['validation']['loss']:.3f} at step {result['best_step']}.")
    print(f"Fine-tune it with: --net char_lstm --pretrain_path {result['run_folder']}")
