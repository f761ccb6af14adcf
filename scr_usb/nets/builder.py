"""The net that a config asks for, before any training."""

from collections.abc import Sequence

from transformers import AutoConfig, AutoTokenizer
from transformers.models.auto import modeling_auto

from scr_usb.config import CharLstmSettings, Config
from scr_usb.errors import ScrError
from scr_usb.nets import char_lstm, hub, mean_bert
from scr_usb.nets.classifier import TextClassifier
from scr_usb.storage.run_folder import model_folder


def starting_point(config: Config) -> str | None:
    """A model's name or folder, or None for a `char_lstm` from scratch."""
    if config.pretrain_path:
        return str(model_folder(config.pretrain_path))
    return None if config.net == char_lstm.NAME else config.net


def check(config: Config) -> None:
    """From the model's small config alone, before any weight is downloaded."""
    if config.probe_head and config.pooling == "mean":
        raise ScrError("pooling mean rescales what probe_head would be fitted to. Keep one.")
    if (start := starting_point(config)) is None:
        return
    shape = hub.load(AutoConfig, start)
    kind = shape.model_type
    reads_one_way = (
        kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        and kind not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    )
    if shape.is_encoder_decoder or reads_one_way:
        raise ScrError(
            f"'{start}' is a {kind} model, and net must be an encoder of BERT's kind. "
            "Name one such as FacebookAI/roberta-base."
        )
    if config.head == "mean" and kind not in ("bert", mean_bert.NAME, char_lstm.NAME):
        raise ScrError(f"USB's mean head is for BERT, and '{start}' is {kind}. Pass --head cls.")
    if kind == char_lstm.NAME:
        sizes = CharLstmSettings(
            vocabulary_size=shape.vocab_size,
            embedding_size=shape.embedding_size,
            hidden_size=shape.hidden_size,
            lowercase=hub.load(AutoTokenizer, start).backend_tokenizer.normalizer is not None,
        )
        for (key, given), (_, default) in zip(config.lstm, CharLstmSettings(), strict=True):
            if given not in (default, own := getattr(sizes, key)):
                raise ScrError(f"{key} cannot be {given}: {start} has {own}. Leave it out.")


def untrained(config: Config, classes: Sequence[str], texts: Sequence[str]) -> TextClassifier:
    """`texts` give a new `char_lstm` its vocabulary."""
    if not (start := starting_point(config)):
        return TextClassifier.from_scratch(
            config.lstm, texts, classes, config.max_length, config.pooling
        )
    head = config.head if config.net != char_lstm.NAME else "cls"
    net = TextClassifier.for_training(
        start, classes, config.max_length, config.fast_path, head, config.pooling
    )
    pooler = getattr(net.model.base_model, "pooler", None)
    for weight in pooler.parameters() if pooler and config.fresh_pooler else ():
        weight.data.normal_(std=0.02 * (weight.ndim > 1))
    if config.frozen_share:
        net.freeze(config.frozen_share)
    return net
