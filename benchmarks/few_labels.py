"""A file with few labels for `scr-usb fit`, and SetFit's score from the same labels.

python -m benchmarks.few_labels TRAIN --out few.csv [--labels 300]
python -m benchmarks.few_labels few.csv --setfit TEST      # after `pip install setfit`
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from scr_usb.compute.device import Device
from scr_usb.data.reader import read_examples
from scr_usb.inference import metrics


def table(path: Path) -> pd.DataFrame:
    examples = read_examples(path)
    return pd.DataFrame({"text": examples.texts, "label": examples.labels})


def setfit_scores(labelled: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Untuned, as `fit` is. It trains on every label, since it holds none back."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained("sentence-transformers/all-mpnet-base-v2")
    device = Device.choose()
    in_bf16 = device.precision == "bf16"
    fast = torch.autocast(device.place.type, torch.bfloat16, enabled=in_bf16, cache_enabled=False)
    with TemporaryDirectory() as folder, fast:
        arguments = TrainingArguments(
            folder, batch_size=8, max_steps=375, save_strategy="no", report_to="none"
        )
        data = Dataset.from_pandas(labelled, preserve_index=False)
        Trainer(model=model, args=arguments, train_dataset=data).train()
        return metrics.scores(test.label, list(model.predict(list(test.text))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--labels", type=int, default=300)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", type=Path)
    action.add_argument("--setfit", type=Path, metavar="TEST")
    given = parser.parse_args()
    rows = table(given.file)
    if given.out:
        kept = rows.label.sample(given.labels, random_state=0)
        rows.assign(label=kept).to_csv(given.out, index=False, mode="x")
    else:
        print(setfit_scores(rows.dropna(), table(given.setfit)))


if __name__ == "__main__":
    main()
