"""A saved model as ONNX, checked against the original before it is kept."""

import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from scr_usb.errors import ScrError
from scr_usb.nets import hub
from scr_usb.nets.classifier import TextClassifier

TOLERANCE = 1e-3
_TRACED = ["The parcel came early.", "It broke on the first day, and nobody has answered since."]
_CHECKED = [["Fine"], ["", "Not bad at all!", "Sales fell by 12% in the café. " * 200]]


def export(model: Path, out: Path) -> float:
    """Return the largest difference in probability, on batches of other shapes than the traced."""
    if not (find_spec("onnxruntime") and find_spec("onnxscript")):
        raise ScrError("ONNX export needs two more packages: pip install onnxruntime onnxscript")
    net = TextClassifier.load(model)
    if any(model.glob("peer-*")) or net.model.config.model_type == "char_lstm":
        raise ScrError(f"{model}: only a single transformer can be exported to ONNX.")
    plain = hub.load_weights(AutoModelForSequenceClassification, str(model)).eval()
    example = net.tokenize(_TRACED)
    with warnings.catch_warnings(action="ignore"):
        net.tokenize.save(out)
        plain.config.save_pretrained(out)
        torch.onnx.export(
            plain,
            kwargs=example,
            f=out / "model.onnx",
            input_names=list(example),
            output_names=["logits"],
            dynamic_shapes={name: {0: "texts", 1: "tokens"} for name in example},
            external_data=False,
            verbose=False,
        )
        difference = _difference(net, out / "model.onnx")
        if not difference < TOLERANCE:
            raise ScrError(
                f"The ONNX model's probabilities differ by {difference:.2g}, so it was not kept. "
                f"Deploy {model} with transformers."
            )
    return difference


@torch.no_grad()
def _difference(net: TextClassifier, path: Path) -> float:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    differences = []
    for tokens in map(net.tokenize, _CHECKED):
        (logits,) = session.run(None, {name: value.numpy() for name, value in tokens.items()})
        gap = torch.from_numpy(logits).softmax(dim=-1) - net(tokens)["logits"].softmax(dim=-1)
        differences.append(gap.abs().max().item())
    return float(np.max(differences))
