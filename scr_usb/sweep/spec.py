"""A sweep file: shared settings, a grid, seeds and, optionally, a search."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scr_usb import config
from scr_usb.errors import ScrError

MAX_TRIALS = 10_000
_TRIES_FOR_A_NEW_DRAW = 1000
Settings = dict[str, Any]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Range(_Part):
    low: float
    high: float
    scale: Literal["linear", "log"] = "linear"

    def draw(self, rng: Random) -> float:
        if self.scale == "linear":
            return float(f"{rng.uniform(self.low, self.high):.3g}")
        if min(self.low, self.high) <= 0:
            raise ScrError("A range with `scale: log` must lie above 0.")
        return float(f"{math.exp(rng.uniform(math.log(self.low), math.log(self.high))):.3g}")


class Search(_Part):
    space: dict[str, list[str] | Range]
    samples: int = Field(12, ge=1)
    seeds: list[int] | None = Field(None, min_length=1)
    """Those on which each draw is trained. By default, the sweep's."""
    grace_evaluations: int = Field(4, ge=1)
    """ASHA stops no trial before this many evaluations."""
    reduction_factor: int = Field(3, ge=2)
    """One trial in this many goes on at each rung."""

    def draws(self) -> list[Settings]:
        """The same for each cell and for a resumed sweep. Fewer, if the space has no more."""
        distinct: dict[str, Settings] = {}
        for number in range(self.samples):
            tries = islice(self._tries(number), _TRIES_FOR_A_NEW_DRAW)
            if (new := next((draw for draw in tries if repr(draw) not in distinct), None)) is None:
                break
            distinct[repr(new)] = new
        return list(distinct.values())

    def _tries(self, number: int) -> Iterator[Settings]:
        rngs = {key: Random(f"{key} {number}") for key in self.space}
        while True:
            yield {
                key: values.draw(rngs[key])
                if isinstance(values, Range)
                else rngs[key].choice(values)
                for key, values in self.space.items()
            }


class Spec(_Part):
    settings: dict[str, str | list[str]] = {}
    """For every trial whose algorithm has the key."""
    grid: dict[str, list[str] | list[dict[str, str | list[str]]]] = {}
    """A key and its values, or any name and mappings that set several keys together."""
    seeds: list[int] = Field([0], min_length=1)
    search: Search | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            spec = cls.model_validate(config.read_yaml(path))
        except ValidationError as error:
            problem = error.errors()[0]
            raise ScrError(
                f"{path}: {problem['msg']} at {'.'.join(map(str, problem['loc'][:3]))}. A sweep "
                "file has `settings`, `grid`, `seeds` and `search`; see docs/how-to/sweeps.md."
            ) from None
        search = spec.search
        draws = search.samples * len(search.seeds or spec.seeds) if search else 0
        size = math.prod(map(len, spec.grid.values())) * max(draws, len(spec.seeds))
        if not 0 < size <= MAX_TRIALS or (search and not all(search.space.values())):
            raise ScrError(
                f"{path}: a sweep has 1 to {MAX_TRIALS:,} trials, and no empty list. "
                f"This one has {size:,}. Change its grid or split it."
            )
        return spec

    def while_searching(self) -> Self:
        own_seeds = self.search and self.search.seeds
        return self.model_copy(update={"seeds": own_seeds}) if own_seeds else self

    def cells(self) -> Iterator[Settings]:
        """Seed by seed, so that a sweep that is cut short has whole tables."""
        axes = [
            [value if isinstance(value, Mapping) else {key: value} for value in values]
            for key, values in {"seed": self.seeds, **self.grid}.items()
        ]
        in_grid = "seed" in self.grid or any("seed" in part for axis in axes[1:] for part in axis)
        if in_grid and self.seeds != [0]:
            raise ScrError(
                "The grid sets seed, so other seeds would have no effect. Keep one list."
            )
        for parts in product(*axes):
            yield config.normalise({key: value for part in parts for key, value in part.items()})
