"""The texts whose two likeliest classes are closest, with an empty column to fill in."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from scr_usb.fit.folder import FitFolder
from scr_usb.inference.predictor import Predictor
from scr_usb.output.spreadsheet import with_guard

_ROWS = 100


def write(folder: FitFolder, texts: Sequence[str], gpu: int | None) -> Path | None:
    """Under a new name, if someone has typed into the last one."""
    if not texts:
        return None
    predictor = Predictor(folder.model, gpu=gpu)
    top = predictor.logits(texts).softmax(dim=-1).topk(2)
    margins = top.values[:, 0] - top.values[:, 1]
    table = pd.DataFrame(
        [with_guard(texts[row]), "", *(with_guard(predictor.classes[c]) for c in top.indices[row])]
        for row in margins.argsort(stable=True)[:_ROWS]
    )
    header = ["text", "label", "first_guess", "second_guess"]
    path = folder.manifest.free_name(folder.label_next, folder.inputs)
    folder.manifest.write_text(path, table.to_csv(index=False, header=header, lineterminator="\n"))
    return path
