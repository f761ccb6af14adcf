"""`scr-usb sweep`."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from scr_usb.cli.options import add_settings
from scr_usb.config import Config
from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.storage.run_folder import RunFolder
from scr_usb.sweep.options import Options
from scr_usb.sweep.spec import Spec

KEYS = Config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a sweep file, such as tuning/table1.yaml")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the runs")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="N", help="in place of the file's")
    parser.add_argument(
        "--only",
        type=key_and_values,
        action="append",
        default=[],
        metavar="KEY=A,B",
        help="run only the trials with one of these values",
    )
    parser.add_argument("--list", action="store_true", help="list the trials and run none")
    parser.add_argument("--address", help="join this Ray cluster, and start none")
    parser.add_argument("--cpus", type=int, metavar="N", help="cores for each trial")
    parser.add_argument("--gpus", type=float, metavar="SHARE", help="of a GPU for each trial [1]")
    parser.add_argument("--no-models", action="store_true", help="keep the scores alone")
    add_settings(parser, KEYS)
    parser.usage = "%(prog)s FILE --out DIR [options] [--key value ...]"


def run(given: Namespace) -> None:
    only: dict[str, list[str]] = defaultdict(list)
    for key, values in given.only:
        only[key.replace("-", "_")] += values
    spec = Spec.read(given.file)
    spec = spec.model_copy(update={"seeds": given.seeds} if given.seeds else None)

    from scr_usb.sweep import driver, plan

    if given.list:
        groups = plan.groups(spec, given.out, given.settings, only)
        for trial in (trial for group in groups for trial in group):
            progress.show(f"{'ended  ' if trial.is_over() else 'waiting'} {trial.name}")
        return
    options = Options(given.out, given.address, given.cpus, given.gpus, not given.no_models)
    if trials := driver.sweep(spec, given.settings, only, options):
        _print_tables(trial.folder for trial in trials)
        progress.show(f"For figures, LaTeX and a web page: scr-usb report {given.out} --out report")


def _print_tables(folders: Iterable[RunFolder]) -> None:
    from scr_usb.report import formats, runs, tables

    try:
        found = tables.build(runs.of(folders), baseline=None)
        progress.show(formats.markdown(formats.grids(found)))
    except ScrError as error:
        # A grid may vary the data on purpose, and its trials have still ended well.
        progress.say(f"No table: {error}")


def key_and_values(text: str) -> tuple[str, list[str]]:
    key, values = text.split("=", 1)
    return key, values.split(",")
