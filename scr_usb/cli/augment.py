"""`scr-usb augment`."""

import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from random import Random

from scr_usb import config
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.augment.llm.summary import Summary
from scr_usb.cli.arguments import add_column_option
from scr_usb.cli.options import add_settings, given_settings
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.data import corpora, rewrites_file
from scr_usb.data.reader import read_texts
from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.output.markup import terminal_text
from scr_usb.storage import files

_TEXTS_TO_TIME = 32


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", help=f"a file of texts, or one of {', '.join(corpora.CORPORA)}")
    parser.add_argument("--strategy", default="ce", help=f"{', '.join(STRATEGIES)} [ce]")
    parser.add_argument(
        "-k", dest="num_rewrites", default=SUPPRESS, metavar="K", help="short for --num_rewrites"
    )
    parser.add_argument("--out", type=Path, help="a rewrites file to write, besides the cache")
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    parser.add_argument("--preview", type=int, metavar="N", help="try N texts, and time them")
    parser.add_argument("--data_dir", "--data-dir", type=Path, default=corpora.default_data_dir())
    add_column_option(parser, "text")
    add_settings(parser, RewriteSettings)
    parser.usage = "%(prog)s FILE [--strategy NAME] [-k K] [--out FILE] [--key value ...]"
    arguments, rest = parser.parse_known_args(argv)
    given = given_settings(RewriteSettings, arguments, rest)
    settings = config.validate(RewriteSettings, config.normalise(given))

    texts = _texts(arguments)
    with Rewriter(arguments.strategy, settings) as rewriter:
        if arguments.preview is not None:
            _preview(rewriter, texts, arguments.preview)
        else:
            if arguments.out:
                files.check_output(arguments.out, Path(arguments.file), arguments.overwrite)
            _rewrite(rewriter, texts, arguments.out)


def _texts(arguments: Namespace) -> list[str]:
    if arguments.file in corpora.CORPORA and not Path(arguments.file).is_file():
        texts = [row.text for row in corpora.load(arguments.file, arguments.data_dir)]
    else:
        texts = read_texts(Path(arguments.file), arguments.text_column)
    return list(dict.fromkeys(texts))


def _rewrite(rewriter: Rewriter, texts: list[str], out: Path | None) -> None:
    summary, results = Summary(), rewriter.rewrite(texts)

    def counted() -> Iterator[tuple[str, list[str]]]:
        for verdicts in results:
            summary.add(verdicts)
            yield verdicts.text, verdicts.kept
        print(summary)
        if not summary.kept:
            raise ScrError("No rewrite was kept. See why with --preview 5; try another --llm.")

    if out:
        rewrites_file.write(out, counted())
    else:
        for _ in counted():
            pass
    print(f"Rewrites: {out or rewriter.cache.path}")


def _preview(rewriter: Rewriter, texts: list[str], count: int) -> None:
    if count < 1:
        raise ScrError(f"--preview cannot be {count}: ask for at least one text.")
    pending = rewriter.pending(texts)
    shown = Random(0).sample(pending or texts, min(count, len(pending or texts)))
    # A few texts would not fill a batch, and would overstate the time several times over.
    timed = _typical(pending) if pending else []
    if timed:
        rewriter.start()
    started = time.perf_counter()
    rewriter.rewrite(timed)
    seconds = time.perf_counter() - started

    summary = Summary()
    for verdicts in rewriter.rewrite(shown):
        summary.add(verdicts)
        print(terminal_text(verdicts.text))
        for rewrite, rejection in verdicts.replies:
            print(f"  [{rejection or 'kept'}] {terminal_text(rewrite)}")
    print(f"\n{summary}")
    left = rewriter.pending(pending)
    estimate = seconds * sum(map(len, left)) / max(1, sum(map(len, timed)))
    print(f"Estimated time for the {len(left)} texts left: {progress.duration(estimate)}")


def _typical(texts: list[str]) -> list[str]:
    """Those nearest the mean length."""
    mean = sum(map(len, texts)) / len(texts)
    return sorted(texts, key=lambda text: abs(len(text) - mean))[:_TEXTS_TO_TIME]
