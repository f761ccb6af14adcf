"""A saved model as ONNX, checked against the original before it is kept."""

import logging
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from scr_usb.compute import packing
from scr_usb.errors import ScrError
from scr_usb.inference import bag_of_words
from scr_usb.nets import hub
from scr_usb.nets.batches import BatchSize, in_batches, predict_logits
from scr_usb.nets.classifier import TextClassifier
from scr_usb.nets.tokens import Tokens

TOLERANCE = 1e-3
LEAST_AGREEMENT = 0.95
MOST_TEXTS = 500
_TRACED = ["The parcel came early.", "It broke on the first day, and nobody has answered since."]
_ODD = ["Fine", "", "Not bad at all!", "Sales fell by 12% in the café. " * 200]
_BATCH = BatchSize(3)


class Check(NamedTuple):
    texts: int
    difference: float
    """The largest in any probability."""
    agreement: float
    """The share of the texts that get the same label."""


def export(model: Path, out: Path, int8_on: Sequence[str] | None = None) -> Check:
    """`int8_on` asks for int8 weights, and has the user's texts to check them on."""
    if not (find_spec("onnxruntime") and find_spec("onnxscript")):
        raise ScrError("ONNX export needs two more packages: pip install onnxruntime onnxscript")
    net = None if bag_of_words.is_in(model) else TextClassifier.load(model)
    if not net or any(model.glob("peer-*")) or net.model.config.model_type == "char_lstm":
        raise ScrError(f"{model}: only a single transformer can be exported to ONNX.")
    plain = hub.load_weights(AutoModelForSequenceClassification, str(model)).eval()
    if block := packing.last_to_see_all_tokens(plain):
        block.register_forward_pre_hook(lambda _, inputs: tuple(x[:, :1] for x in inputs))
    example, path = net.tokenize(_TRACED), out / "model.onnx"
    with warnings.catch_warnings(action="ignore"):
        net.tokenize.save(out)
        plain.config.save_pretrained(out)
        torch.onnx.export(
            plain,
            kwargs=example,
            f=path,
            input_names=list(example),
            output_names=["logits"],
            dynamic_shapes={name: {0: "texts", 1: "tokens"} for name in example},
            external_data=False,
            verbose=False,
        )
        check = _compare(net, path, _ODD)
        if not check.difference < TOLERANCE:
            raise ScrError(
                f"The ONNX model's probabilities differ by {check.difference:.2g}, so it was not "
                f"kept. Deploy {model} with transformers."
            )
        if int8_on is None:
            return check
        _quantise(path)
        check = _compare(net, path, int8_on[:: len(int8_on) // (MOST_TEXTS + 1) + 1])
    if check.agreement < LEAST_AGREEMENT:
        raise ScrError(
            f"In int8 the model gives another label to {1 - check.agreement:.0%} of "
            f"{check.texts:,} texts, so it was not kept. Export it without --int8."
        )
    return check


def _quantise(path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph = onnx.load(path)
    del graph.graph.value_info[:]  # The quantiser transposes weights, and these would then clash.
    # It logs advice through the root logger, and would install a handler there if there is none.
    logging.root.addHandler(silence := logging.NullHandler())
    try:
        # Seven bits, because a CPU without VNNI would overflow on eight.
        quantize_dynamic(graph, path, per_channel=True, reduce_range=True)
    finally:
        logging.root.removeHandler(silence)


def _compare(net: TextClassifier, path: Path, texts: Sequence[str]) -> Check:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def run(tokens: Tokens) -> Tensor:
        return torch.from_numpy(session.run(None, {k: v.numpy() for k, v in tokens.items()})[0])

    exported = in_batches(run, net.tokenize, texts, _BATCH).softmax(dim=-1)
    original = predict_logits(net, texts, _BATCH).softmax(dim=-1)
    agreement = (exported.argmax(dim=-1) == original.argmax(dim=-1)).float().mean().item()
    return Check(len(texts), (exported - original).abs().max().item(), agreement)
