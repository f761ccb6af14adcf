"""Nested state in one safetensors file: atomic, checksummed, and never a pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from scr_usb.errors import ScrError, first_line, refuse_newer
from scr_usb.storage import files
from scr_usb.storage.run_folder import RunFolder

FORMAT_VERSION = 1


def save(path: Path, state: Any) -> None:
    """`state` is any nesting of dicts, lists, tuples, tensors, arrays and numbers."""
    tensors: dict[str, Tensor] = {}
    outline = json.dumps(_outline(state, tensors))
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "outline": outline,
        "checksum": _checksum(outline, tensors),
    }
    with files.atomic(path) as scratch:
        save_file(tensors, scratch, metadata)


def save_progress(folder: RunFolder, state: Any, best_step: int, new_best: Any | None) -> None:
    """In this order, a kill at any moment leaves a checkpoint and the best weights it names."""
    if new_best is not None:
        save(folder.best_weights(best_step), new_best)
    save(folder.checkpoint, state)
    folder.drop_best_weights(keep=best_step)


def load(path: Path) -> Any:
    try:
        with safe_open(path, framework="pt") as file:
            metadata, tensors = file.metadata() or {}, file.get_tensors()
        refuse_newer(int(metadata.get("format_version", 0)), FORMAT_VERSION, path)
        if metadata.get("checksum") != _checksum(metadata.get("outline", ""), tensors):
            raise ValueError("its checksum is wrong")
    except (SafetensorError, ValueError, FileNotFoundError) as error:
        raise ScrError(
            f"{path}: the checkpoint is damaged ({first_line(error)}). "
            "Restore it from a copy, or pass --overwrite to train afresh."
        ) from error
    return _filled(json.loads(metadata["outline"]), tensors)


def is_intact(path: Path) -> bool:
    try:
        load(path)
    except ScrError:
        return False
    return True


def _outline(value: Any, tensors: dict[str, Tensor]) -> Any:
    if isinstance(value, Tensor):
        name = str(len(tensors))
        tensors[name] = value.detach().cpu().contiguous()
        return {"tensor": name}
    if isinstance(value, np.ndarray | np.generic):
        return {"array": _outline(torch.from_numpy(np.array(value)), tensors)}
    if isinstance(value, dict):
        # As pairs, because an optimiser's keys are numbers.
        return {"dict": [[_outline(part, tensors) for part in pair] for pair in value.items()]}
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return {kind: [_outline(item, tensors) for item in value]}
    return value


def _filled(outline: Any, tensors: dict[str, Tensor]) -> Any:
    match outline:
        case {"tensor": name}:
            # A copy, so that training does not hold the file open while it is replaced.
            return tensors.pop(name).clone()
        case {"array": tensor}:
            return _filled(tensor, tensors).numpy()[()]
        case {"dict": pairs}:
            return {_filled(key, tensors): _filled(item, tensors) for key, item in pairs}
        case {"list": items}:
            return [_filled(item, tensors) for item in items]
        case {"tuple": items}:
            return tuple(_filled(item, tensors) for item in items)
    return outline


def _checksum(outline: str, tensors: dict[str, Tensor]) -> str:
    checksum = xxhash.xxh3_128(outline.encode())
    for name in sorted(tensors):
        checksum.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return checksum.hexdigest()
