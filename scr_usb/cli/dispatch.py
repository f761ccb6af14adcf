"""The `scr-usb` command. Only the chosen subcommand is imported, to keep `--help` quick."""

import argparse
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from scr_usb._version import __version__
from scr_usb.compute import memory
from scr_usb.errors import ScrError
from scr_usb.output.markup import terminal_lines

COMMANDS = {
    "demo": "Train SCR on the packaged sample.",
    "suggest": "Pick the rows of your file that are most worth labelling.",
    "audit": "Rank your labels by how likely they are to be wrong.",
    "fit": "Train a classifier on your own file.",
    "predict": "Add a model's labels and probabilities to a file.",
    "evaluate": "Score a model on a labelled file.",
    "export": "Write a model as ONNX.",
    "train": "Train one config.",
    "augment": "Rewrite the texts of a file or corpus with an LLM.",
    "sweep": "Train every cell of a table, or search for settings, with Ray Tune.",
    "report": "Turn finished runs into tables, figures and a web page.",
    "pretrain": "Pretrain a character-level LSTM on messages and their replies.",
    "inspect": "Show how a file of texts is understood.",
}

# Libraries' reports on each new head and each file read would bury ours. The user's values win.
_QUIET = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_VERBOSITY": "error"}
if not sys.stderr.isatty():
    _QUIET["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="scr-usb", description="Text classifiers from few labels and many unlabelled texts."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    name = parser.parse_args(arguments[:1]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A Windows pipe or an ASCII terminal cannot show every text.
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.update(_QUIET | dict(os.environ))
    memory.collect_old_objects_rarely()
    earlier, sys.unraisablehook = sys.unraisablehook, _interrupt_again
    try:
        _run(name, arguments[1:])
    except ScrError as error:
        return _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}. Check the path, its rights and the disk.")
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to go on.", file=sys.stderr)
        return 130
    finally:
        sys.unraisablehook = earlier
    return 0


def _interrupt_again(dropped: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that arrives during a finaliser, so send it again once that is over."""
    if dropped.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(dropped)


def parser_of(name: str) -> argparse.ArgumentParser:
    from scr_usb.cli.arguments import Once

    parser = argparse.ArgumentParser(
        prog=f"scr-usb {name}", description=COMMANDS[name], allow_abbrev=False
    )
    parser.register("action", None, Once)
    import_module(f"{__package__}.{name}").add_arguments(parser)
    return parser


def _run(name: str, argv: list[str]) -> None:
    """A command's module has `add_arguments` and `run`, and `KEYS` if it takes `--key value`."""
    command, parser = import_module(f"{__package__}.{name}"), parser_of(name)
    if hasattr(command, "KEYS"):
        from scr_usb.cli.options import given_settings

        given, rest = parser.parse_known_args(argv)
        given.settings = given_settings(command.KEYS, given, rest)
    else:
        given = parser.parse_args(argv)
    command.run(given)


def _fail(message: str) -> int:
    print(terminal_lines(f"error: {message}"), file=sys.stderr)
    return 1
