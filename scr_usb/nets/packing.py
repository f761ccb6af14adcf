"""Padding-free batches through transformers' own encoders.

All texts travel as one flat sequence. Only attention sees them apart, in groups of like length.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from scr_usb.nets import dropout as cheap
from scr_usb.nets.tokens import Tokens

ATTENTION = "scr_usb_packed"


class Layout:
    """Where each real token of a padded batch lies, in the flat sequence and in its group."""

    def __init__(self, real: Tensor, device: torch.device) -> None:
        lengths = real.sum(dim=1)
        starts = lengths.cumsum(0) - lengths
        # Few distinct widths mean few groups, and kernels that oneDNN has compiled before.
        grain = torch.where(lengths <= 64, 32, 64)
        widths = (lengths + grain - 1) // grain * grain
        masks, sources = [], []
        for width in widths.unique().tolist():
            rows, columns = widths == width, torch.arange(width)
            masks.append(columns < lengths[rows, None])
            sources.append(torch.where(masks[-1], starts[rows, None] + columns, -1).flatten())
        source = torch.cat(sources)
        slots = source.argsort()[-int(lengths.sum()) :]
        self.masks = [mask.to(device, non_blocking=True) for mask in masks]
        self.slots, self.starts, self.flat_at = (
            index.to(device, non_blocking=True)
            for index in (slots, starts, real.flatten().cumsum(0).view_as(real) - 1)
        )

    def group(self, flat: Tensor) -> list[Tensor]:
        """[1, heads, tokens, size] to a [texts, heads, width, size] for each group."""
        tokens, sizes = flat.squeeze(0).transpose(0, 1), [mask.numel() for mask in self.masks]
        padded = tokens.new_zeros(sum(sizes), *tokens.shape[1:]).index_put_((self.slots,), tokens)
        return [
            part.unflatten(0, mask.shape).transpose(1, 2)
            for part, mask in zip(padded.split(sizes), self.masks, strict=True)
        ]

    def flatten(self, groups: list[Tensor]) -> Tensor:
        padded = torch.cat([group.transpose(1, 2).flatten(0, 1) for group in groups])
        return padded.index_select(0, self.slots)[None]


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    layout: Layout,
    scaling: float,
    dropout: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    outputs = []
    for real, q, k, v in zip(layout.masks, *map(layout.group, (query, key, value)), strict=True):
        visible = real[:, None, None]
        if sliding_window:
            place = torch.arange(real.shape[1], device=real.device)
            near = (place[:, None] - place).abs() < sliding_window
            # Padding attends to all the text, so that no row of the softmax is empty.
            visible = visible & (near | ~real[:, None, :, None])
        if q.is_cuda:
            attend = nn.functional.scaled_dot_product_attention
            outputs.append(attend(q, k, v, visible, dropout, scale=scaling))
        else:
            bias = torch.where(visible, 0.0, -torch.inf).to(q.dtype)
            weights = torch.add(bias, q @ k.mT, alpha=scaling).softmax(dim=-1)
            outputs.append(cheap.dropout(weights, dropout) @ v)
    return layout.flatten(outputs), None


AttentionInterface.register(ATTENTION, _attention)


def supports(config: Any) -> bool:
    families = {"bert", "roberta", "xlm-roberta", "modernbert"}
    return config.model_type in families and not getattr(config, "is_decoder", False)


def first_position(model: Any) -> int:
    """RoBERTa and its kin count positions from one past their padding token."""
    embeddings = getattr(model.base_model, "embeddings", None)
    table = getattr(embeddings, "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


class PackedForward:
    """Calls a sequence classifier on a flat batch, with hooks that hand its head separate texts."""

    def __init__(self, model: Any) -> None:
        self.model = model
        model.set_attn_implementation(ATTENTION)
        cheap.use_in(model)
        encoder = model.base_model
        if model.config.model_type == "modernbert":
            encoder.final_norm.register_forward_hook(self._pad_again)
        else:
            last = encoder.encoder.layer[-1]
            last.attention.output.register_forward_pre_hook(self._first_tokens)

    def __call__(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        real, device = attention_mask.bool(), self.model.device
        self.layout = Layout(real, device)
        flat: Tokens = {
            "input_ids": input_ids[real][None],
            "position_ids": real.nonzero()[None, :, 1] + first_position(self.model),
            "attention_mask": attention_mask,
        }
        on_device = {key: value.to(device, non_blocking=True) for key, value in flat.items()}
        return self.model(**on_device, layout=self.layout)

    def _first_tokens(self, module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """The head reads [CLS] alone, so after the last attention no other token matters."""
        return tuple(flat.transpose(0, 1).index_select(0, self.layout.starts) for flat in inputs)

    def _pad_again(self, module: nn.Module, inputs: Any, flat: Tensor) -> Tensor:
        return flat.squeeze(0)[self.layout.flat_at]
