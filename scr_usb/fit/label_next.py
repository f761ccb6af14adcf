"""The texts whose two likeliest classes are closest, with an empty column to fill in."""

from collections.abc import Sequence

import pandas as pd

from scr_usb.fit.folder import FitFolder
from scr_usb.inference.predictor import Predictor
from scr_usb.output.spreadsheet import as_text
from scr_usb.storage import files

_ROWS = 100


def write(folder: FitFolder, texts: Sequence[str]) -> None:
    files.remove(folder.label_next)
    if not texts:
        return
    predictor = Predictor(folder.model)
    top = predictor.logits(texts).softmax(dim=-1).topk(2)
    margins = top.values[:, 0] - top.values[:, 1]
    table = pd.DataFrame(
        [as_text(texts[row]), "", *(as_text(predictor.classes[c]) for c in top.indices[row])]
        for row in margins.argsort(stable=True)[:_ROWS]
    )
    header = ["text", "label", "first_guess", "second_guess"]
    files.write_text(
        folder.label_next, table.to_csv(index=False, header=header, lineterminator="\n")
    )
