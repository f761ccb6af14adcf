"""The model card."""

from collections.abc import Mapping
from typing import Any

import yaml

from scr_usb.output.markup import markdown_text as text


def markdown(summary: Mapping[str, Any], used_pool: bool) -> str:
    rows = summary["rows"]
    header = {"library_name": "transformers", "pipeline_tag": "text-classification"}
    classes = "\n".join(
        f"| {text(name)} | {count:,} |" for name, count in summary["classes"].items()
    )
    rewrites = f" and {summary['rewrites']:,} model-written rewrites" if summary["rewrites"] else ""
    pool = (
        f"It also learnt from {rows['unlabelled_used']:,} unlabelled texts{rewrites}."
        if used_pool
        else "It learnt from the labels alone."
    )
    return f"""---
{yaml.safe_dump(header)}---

# A text classifier for {text(summary["source"])}

{text(summary["net"])}, fine-tuned by scr_usb {summary["version"]} with the algorithm \
{text(summary["kept"])} on {rows["train"]:,} labelled texts. {pool}

| Class | Labelled texts |
| --- | ---: |
{classes}

## Use

```python
from transformers import pipeline

classify = pipeline("text-classification", "path/to/this/folder")
classify(["A text."], truncation=True, top_k=None)
```

## Quality

{summary["verdict"]}

The same texts chose this model and calibrated its probabilities (by a temperature of \
{summary["temperature"]:.2f}, which is in the weights), so these scores lean high. \
`scr-usb evaluate` scores it on others.

## Limits

- It reads the first {summary["max_length"]} tokens of a text. Of the texts that it was given, \
{rows["truncated"]:,} were longer.
- Its probabilities suit texts like those, with the classes in like shares.
- It has the biases of its base model and its labels, and the base model's licence applies.
"""
