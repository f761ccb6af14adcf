"""The model card."""

from collections.abc import Mapping
from typing import Any

import yaml

from scr_usb.inference.quality import abstention_in_words
from scr_usb.output.markup import markdown_text as text


def markdown(summary: Mapping[str, Any], used_pool: bool) -> str:
    rows = summary["rows"]
    header = {"library_name": "transformers", "pipeline_tag": "text-classification"}
    scores = summary["quality"]["classes"]
    classes = "\n".join(
        f"| {text(name)} | {count:,} | {scores[name]['rows']:,} | "
        + " | ".join(f"{scores[name][key]:.0%}" for key in ("precision", "recall", "f1"))
        + " |"
        for name, count in summary["classes"].items()
    )
    teachers = ", ".join(f"{text(n)} ({say:.0%})" for n, say in summary["teachers"].items() if say)
    taught = f" Its teachers had these shares of the say: {teachers}." if teachers else ""
    # Only a warning holds the user's words.
    lines = summary["verdict"].splitlines()
    verdict = "\n".join(text(line) if line.startswith("Warning") else line for line in lines)
    rewrites = f" and {summary['rewrites']:,} model-written rewrites" if summary["rewrites"] else ""
    counts = {"unlabelled": rows["unlabelled_used"], "packaged, model-written": rows["packaged"]}
    sources = " and ".join(f"{count:,} {kind} texts" for kind, count in counts.items() if count)
    pool = (
        f"It also learnt from {sources}{rewrites}.{taught}"
        if used_pool
        else "It learnt from the labels alone."
    )
    return f"""---
{yaml.safe_dump(header)}---

# A text classifier for {text(summary["source"])}

{text(summary["net"])}, fine-tuned by scr_usb {summary["version"]} with the algorithm \
{text(summary["kept"])} on {rows["train"]:,} labelled texts. {pool}

## Use

```python
from transformers import pipeline

classify = pipeline("text-classification", "path/to/this/folder")
classify(["A text."], truncation=True, top_k=None)
```

## Quality

{verdict}

| Class | Labelled texts | Scored texts | Precision | Recall | F1 |
| --- | ---: | ---: | ---: | ---: | ---: |
{classes}

{abstention_in_words(summary["quality"])}

The held-back texts calibrated its probabilities, by a temperature of \
{summary["temperature"]:.2f} that is in the weights. `scr-usb evaluate` scores it on others.

## Limits

- It reads the first {summary["max_length"]} tokens of a text. Of the texts that it was given, \
{rows["truncated"]:,} were longer.
- Its probabilities suit texts like those, with the classes in like shares.
- It has the biases of its base model, its teachers and its labels.
- The base model's licence applies.
"""
