"""The paper's Figure 5: word clouds of the unlabelled texts and of their rewrites."""

from collections.abc import Sequence
from contextlib import suppress

from wordcloud import WordCloud

from scr_usb import config
from scr_usb.augment.lookup import known_rewrites
from scr_usb.config import Config
from scr_usb.data import splits
from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.report.figures import Picture, panels
from scr_usb.report.runs import Run
from scr_usb.report.tables import Table

_VIEWS = {"ee": "EE rewrites", "ce": "CE rewrites", "stored": "Stored rewrites"}


def of_each_corpus(tables: Sequence[Table]) -> dict[str, Picture]:
    """Texts are not in run folders, so this needs the corpus and the cache that the runs used."""
    pictures = {}
    for dataset in dict.fromkeys(table.dataset for table in tables):
        own = [table for table in tables if table.dataset == dataset]
        runs = {run.settings["strong_aug"]: run for t in own[::-1] for run in t.runs[::-1]}
        texts: dict[str, list[str]] = {}
        for view in (view for view in _VIEWS if view in runs):
            try:
                originals, rewrites = _texts(runs[view])
                texts.setdefault("Originals", originals)
                texts[_VIEWS[view]] = rewrites
            except (ScrError, OSError) as error:
                progress.say(f"No word cloud of {dataset}'s {_VIEWS[view]}: {error}")
        if texts:
            pictures[f"words_{own[0].slug}"] = _draw(texts)
    return pictures


def _texts(run: Run) -> tuple[list[str], list[str]]:
    saved = config.read_file(run.folder.config)
    common = {key: value for key, value in saved.items() if key in Config.flat_fields()}
    settings = config.validate(Config, common)
    data = splits.load(settings)
    texts = list(dict.fromkeys(row.text for row in data.unlabelled))
    found = known_rewrites(texts, settings, data).values()
    if not any(found):
        raise ScrError("they are not in this machine's cache.")
    return texts, [rewrite for kept in found for rewrite in kept]


def _draw(texts: dict[str, list[str]]) -> Picture:
    picture = Picture("The commonest words of the unlabelled texts and of their rewrites.")
    with panels(picture, list(texts)) as axes:
        for lines, one in zip(texts.values(), axes, strict=True):
            cloud = WordCloud(
                width=600,
                height=500,
                background_color="white",
                colormap="Dark2",
                max_words=100,
                min_word_length=2,
                collocations=False,
                random_state=0,
            )
            with suppress(ValueError):  # No words at all.
                one.imshow(cloud.generate("\n".join(lines)).to_image())
            one.set_axis_off()
    return picture
