"""Training a config from Python."""

import os
from pathlib import Path
from typing import Any

# Hugging Face's libraries would otherwise add details of this machine to each download request.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# For a model without safetensors, transformers would ask a service to open a pull request.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# A mirror's users may set this to decades, which overflows in httpcore2 2.19 at each download.
_A_DAY = 86_400
if (_seconds := os.environ.get("HF_HUB_ETAG_TIMEOUT", "")).isdecimal():
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(_seconds), _A_DAY))


def register() -> None:
    """Enter `scr_ce`, `scr_ee` and our other algorithms in semilearn's `ALGORITHMS`.

    Also teach transformers to load a `char_lstm` model, or one with `head: mean`.
    """
    from scr_usb.methods import registry

    registry.enter_in_usb()


def train(
    config: str | os.PathLike[str] | None = None, /, *, overwrite: bool = False, **settings: Any
) -> dict[str, Any]:
    """Train the YAML file `config`, with `settings` on top, and return its `result.json`.

    An unfinished run in the run folder is resumed. A finished one raises `ScrError`, as all bad
    input does, unless `overwrite` is set.
    """
    from scr_usb.config import normalise, read_file

    in_file, overrides = read_file(config) if config else {}, normalise(settings)

    from scr_usb.compute.randomness import callers_generators_kept
    from scr_usb.methods import registry
    from scr_usb.storage.run_folder import RunFolder
    from scr_usb.training import experiment

    with callers_generators_kept():
        recipe = registry.resolve(in_file | overrides)
        splits = recipe.load_splits()
        recipe = recipe.for_data(splits)
        # A run's own config is a record of it, and no list of wishes.
        is_record = config and RunFolder(Path(config).parent).has_identity()
        outdated = is_record or recipe.is_reshaped_by(overrides)
        recipe.refuse_ignored(overrides if outdated else in_file | overrides)
        return experiment.run(recipe, splits, overwrite, inputs=[Path(config)] if config else [])
