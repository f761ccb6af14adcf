"""Padding-free batches through transformers' own encoders.

All texts travel as one flat sequence. Only attention sees them apart: by their bounds in
FlashAttention, and otherwise in groups of like length.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AttentionInterface

from scr_usb.compute import dropout as cheap
from scr_usb.compute.device import sent
from scr_usb.compute.layout import Layout

ATTENTION = "scr_usb_packed"
# The kernel behind torch's `varlen_attn`, which does not pass on a dropout rate.
_flash_attention = torch.ops.aten._flash_attention_forward.default


def _has_flash_attention(query: Tensor) -> bool:
    return (
        query.is_cuda
        and query.dtype != torch.float32
        and query.shape[-1] % 8 == 0
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )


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
    **unused: Any,
) -> tuple[Tensor, None]:
    if _has_flash_attention(query):
        q, k, v = (part.squeeze(0).transpose(0, 1) for part in (query, key, value))
        texts = (layout.bounds, layout.bounds, layout.longest, layout.longest)
        reach = sliding_window - 1 if sliding_window else -1
        window = {"window_size_left": reach, "window_size_right": reach}
        output, *_ = _flash_attention(
            q, k, v, *texts, dropout, False, False, scale=scaling, **window
        )
        return output[None], None
    groups = layout.groups
    outputs = []
    for real, q, k, v in zip(groups.masks, *map(groups.split, (query, key, value)), strict=True):
        visible = real[:, None, None]
        if sliding_window:
            place = torch.arange(real.shape[1], device=real.device)
            near = (place[:, None] - place).abs() < sliding_window
            # Padding attends to all the text, so that no row of the softmax is empty.
            visible = visible & (near | ~real[:, None, :, None])
        if not q.is_cpu:
            attend = nn.functional.scaled_dot_product_attention
            outputs.append(attend(q, k, v, visible, dropout, scale=scaling))
        else:
            bias = torch.where(visible, 0.0, -torch.inf).to(q.dtype)
            weights = torch.add(bias, q @ k.mT, alpha=scaling).softmax(dim=-1)
            outputs.append(cheap.dropout(weights, dropout) @ v)
    return groups.flatten(outputs), None


AttentionInterface.register(ATTENTION, _attention)


def supports(config: Any) -> bool:
    families = {"bert", "roberta", "xlm-roberta", "modernbert", "mean_bert"}
    return config.model_type in families and not getattr(config, "is_decoder", False)


def first_position(model: Any) -> int:
    """RoBERTa and its kin count positions from one past their padding token."""
    embeddings = getattr(model.base_model, "embeddings", None)
    table = getattr(embeddings, "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


def last_to_see_all_tokens(model: Any) -> nn.Module | None:
    """If the head reads [CLS] alone, the block after the last attention needs no other token."""
    if supports(model.config) and model.config.model_type not in ("modernbert", "mean_bert"):
        return model.base_model.encoder.layer[-1].attention.output
    return None


class PackedForward:
    """Calls a sequence classifier on a flat batch, with hooks that hand its head separate texts."""

    def __init__(self, model: Any) -> None:
        self.model = model
        model.set_attn_implementation(ATTENTION)
        cheap.use_in(model)
        encoder = model.base_model
        if block := last_to_see_all_tokens(model):
            block.register_forward_pre_hook(self._first_tokens)
        elif model.config.model_type == "modernbert":
            encoder.final_norm.register_forward_hook(self._pad_again)
        else:
            encoder.encoder.layer[-1].output.register_forward_hook(self._pad_again)

    def __call__(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        real, device = attention_mask.bool(), self.model.device
        self.layout = Layout(real, self.model.config.num_attention_heads, device)
        filler = (0, self.layout.filler)
        flat = {
            "input_ids": pad(input_ids[real][None], filler),
            "position_ids": pad(real.nonzero()[None, :, 1], filler) + first_position(self.model),
            "attention_mask": attention_mask,
        }
        on_device = {key: sent(value, device) for key, value in flat.items()}
        return self.model(**on_device, layout=self.layout)

    def _first_tokens(self, module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(flat.transpose(0, 1).index_select(0, self.layout.starts) for flat in inputs)

    def _pad_again(self, module: nn.Module, inputs: Any, flat: Tensor) -> Tensor:
        return flat.squeeze(0)[self.layout.flat_at]
