"""`scr-usb evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from scr_usb.cli.arguments import add_model_and_file, read_options
from scr_usb.data.reader import read_examples
from scr_usb.data.reader.labels import model_classes
from scr_usb.inference import provenance
from scr_usb.output import progress
from scr_usb.storage.run_folder import class_names, model_folder


def add_arguments(parser: ArgumentParser) -> None:
    add_model_and_file(parser, labels=True)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(given: Namespace) -> None:
    model = model_folder(given.model)
    classes = class_names(model)
    options = provenance.with_usual_columns(read_options(given), model)
    examples = read_examples(given.file, options, known_classes=classes)
    cells = [examples.class_names[key] if key else "" for key in examples.labels]
    named = model_classes(cells, classes, given.file, advice="check --label-column")
    examples.source.skipped["without a label"] = named.count(None)
    texts = [text for text, name in zip(examples.texts, named, strict=True) if name]
    progress.say(examples.source.account(len(texts)))

    from scr_usb.inference import metrics
    from scr_usb.inference.predictor import Predictor

    truth = [name for name in named if name]
    logits = Predictor(model, given.exact, given.gpu).logits(texts)
    predicted = [classes[number] for number in logits.argmax(dim=-1)]
    seen = provenance.were_labelled(model, texts)
    unseen = [(t, p) for t, p, was in zip(truth, predicted, seen or (), strict=False) if not was]
    found = {
        "rows": len(texts),
        **metrics.scores(truth, predicted),
        "trained_on": None if seen is None else sum(seen),
        "unseen": metrics.scores(*zip(*unseen, strict=True)) if unseen else None,
        "classes": metrics.by_class(truth, predicted, classes),
        "confusion": metrics.confusion(truth, predicted, classes),
    }
    progress.show(json.dumps(found) if given.json else _in_words(found, classes))


def _in_words(found: dict[str, Any], classes: list[str]) -> str:
    import pandas as pd

    def scores(part: dict[str, float]) -> str:
        return f"accuracy {part['accuracy']:.2%}, macro-F1 {part['macro_f1']:.2%}"

    if (seen := found["trained_on"]) is None:
        overlap = "This model has no record of the texts that it was trained on."
    elif seen:
        overlap = f"{seen:,} of these rows were trained on or chose the model, so that flatters it."
        overlap += f" On the others: {scores(found['unseen'])}" if found["unseen"] else ""
    else:
        overlap = "None of these rows' labels were trained on."
    by_class = pd.DataFrame.from_dict(found["classes"], orient="index")
    return (
        f"{found['rows']:,} rows: {scores(found)}\n{overlap}\n\n"
        f"{by_class.to_string(float_format='{:.1%}'.format)}\n\n"
        "Rows are true classes, and columns are predictions:\n"
        f"{pd.DataFrame(found['confusion'], classes, classes).to_string()}"
    )
