"""`scr-usb evaluate`."""

import json
from argparse import ArgumentParser

from scr_usb.cli.arguments import add_column_option, add_model_and_file
from scr_usb.data.reader import read_examples
from scr_usb.data.reader.cells import to_label
from scr_usb.errors import ScrError
from scr_usb.storage.run_folder import class_names, model_folder


def run(parser: ArgumentParser, argv: list[str]) -> None:
    add_model_and_file(parser)
    add_column_option(parser, "label")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    given = parser.parse_args(argv)
    model = model_folder(given.model)
    classes = class_names(model)
    examples = read_examples(given.file, given.text_column, given.label_column)
    rows = [pair for pair in zip(examples.texts, examples.labels, strict=True) if pair[1]]
    if not rows:
        raise ScrError(f"{given.file} has no labels. Name their column with --label-column.")
    spelled = {to_label(name): name for name in classes}
    if strays := sorted({str(label) for _, label in rows if label not in spelled}):
        raise ScrError(
            f"{given.file} has labels that the model lacks: {', '.join(strays[:10])}. "
            f"Its classes are {', '.join(classes)}. Correct the labels, or check --label-column."
        )

    import pandas as pd

    from scr_usb.inference import metrics
    from scr_usb.inference.predictor import Predictor

    truth = [spelled[label] for _, label in rows]
    logits = Predictor(model, given.exact).logits([text for text, _ in rows])
    predicted = [classes[number] for number in logits.argmax(dim=-1)]
    scores, by_class = metrics.scores(truth, predicted), metrics.by_class(truth, predicted, classes)
    confusion = metrics.confusion(truth, predicted, classes)
    if given.json:
        print(
            json.dumps({"rows": len(rows), **scores, "classes": by_class, "confusion": confusion})
        )
        return
    print(
        f"{len(rows):,} rows: accuracy {scores['accuracy']:.2%}, macro-F1 {scores['macro_f1']:.2%}"
    )
    table = pd.DataFrame.from_dict(by_class, orient="index")
    print(f"\n{table.to_string(float_format='{:.1%}'.format)}")
    print("\nRows are true classes, and columns are predictions:")
    print(pd.DataFrame(confusion, classes, classes).to_string())
