"""A trial's folder is the one that holds its settings, so that sweeps share their common trials."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from scr_usb.errors import ScrError
from scr_usb.storage.run_folder import RunFolder, with_later_keys
from scr_usb.training import identity
from scr_usb.training.recipe import Recipe

# Two trials may differ in nothing but the file that one of these names.
_PLACES = identity.MAY_CHANGE - {"rewrites", "prompt"}


class TrialNames:
    def __init__(self, out: Path) -> None:
        self._begun: dict[str, list[tuple[str, dict[str, Any], bool]]] = defaultdict(list)
        self._planned: dict[str, dict[str, Any]] = {}
        for path in sorted(out.glob("*/run.json")):
            if (folder := RunFolder(path.parent)).has_identity() and folder.config.exists():
                saved, rows = yaml.safe_load(folder.config.read_bytes()), folder.read_identity()
                tested = not str(rows.get("test_rows")).startswith("0 ")
                name = folder.path.name
                self._begun[name.rpartition("_")[0]].append((name, with_later_keys(saved), tested))

    def of(self, recipe: Recipe, tested: bool) -> str:
        """By comparing settings, since a hash of them would change with each key that we add."""
        stem, everything = str(recipe.config.save_name), recipe.settings()
        settings = {key: value for key, value in everything.items() if key not in _PLACES}
        name = f"{stem}_{identity.digest([sorted(settings.items()), tested])[:6]}"
        for begun, saved, was_tested in self._begun[stem]:
            if was_tested == tested and all(saved.get(k) == v for k, v in settings.items()):
                name = begun
        twin = self._planned.setdefault(name, everything)
        if differing := [key for key in everything if twin.get(key) != everything[key]]:
            raise ScrError(
                f"Two trials differ only in {differing[0]}, which does not tell runs apart. "
                "Take it out of the grid, or sweep each value into an --out of its own."
            )
        return name
