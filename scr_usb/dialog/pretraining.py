"""Pretraining the character-level LSTM on pairs of a message and its reply."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from scr_usb import config
from scr_usb.dialog.examples import files_of, read_pairs
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.dialog.store import Store
from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.storage import run_folder
from scr_usb.storage.run_folder import RunFolder

_MAY_CHANGE = {
    *("pairs", "data_dir", "save_dir", "save_name", "gpu"),
    *("message_column", "reply_column", "sheet", "encoding"),
}
_SAMPLES = 5


def pretrain(
    given: Mapping[str, Any], overwrite: bool = False, inputs: Sequence[Path] = ()
) -> dict[str, Any]:
    """Return the run's `result.json`, and under `samples` some validation texts with replies."""
    settings = config.validate(PretrainSettings, given)
    if settings.pooling != "last" and settings.objective != "emoticon":
        raise ScrError("pooling would have no effect: objective is not emoticon. Leave it out.")
    folder = RunFolder(settings.save_dir / (settings.save_name or settings.objective))
    identity = {key: value for key, value in settings.flat().items() if key not in _MAY_CHANGE}
    inputs = [*inputs, *files_of(settings)]
    with folder.locked(), TemporaryFile(dir=folder.path) as file:
        folder.check(identity, overwrite, inputs)
        store = Store(read_pairs(settings), settings, file)
        identity["example_rows"] = store.fingerprint

        from scr_usb.compute import memory
        from scr_usb.dialog.trainer import Trainer
        from scr_usb.nets import hub

        memory.reuse_freed_memory()
        trainer = Trainer(store)
        model = trainer.model
        parameters = sum(weight.numel() for weight in model.parameters())
        progress.say(
            f"{settings.objective} on {trainer.device}: "
            f"{parameters:,} parameters, {len(store.train):,} examples, "
            f"{len(store.validation):,} for validation"
        )
        folder.begin(identity, settings.flat(), overwrite, inputs)
        with trainer.device.in_use("lower batch_size or max_length"):
            trainer.run(folder)
        with folder.manifest.writing(folder.model) as scratch:
            hub.save(model.encoder, scratch)
            model.tokenize.save(scratch)
        steps = trainer.points[-1]["step"]
        result = {
            "format_version": run_folder.FORMAT_VERSION,
            "objective": settings.objective,
            "validation": {"loss": trainer.best["eval/loss"]},
            "best_step": trainer.best["step"],
            "steps": steps,
            "seconds_per_step": sum(point["seconds"] for point in trainer.points) / steps,
            "parameters": parameters,
            "examples": {"train": len(store.train), "validation": len(store.validation)},
            "run_folder": str(folder.path),
        }
        folder.finish(result)
        shown = store.read(
            store.validation[:: max(1, len(store.validation) // _SAMPLES)][:_SAMPLES]
        )
    replies = [(e.source, model.reply(e.source)) for e in shown if hasattr(model, "reply")]
    return result | {"samples": replies}
