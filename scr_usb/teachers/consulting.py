"""Has any teacher label many texts, in bounded memory."""

from collections import Counter
from collections.abc import Sequence

import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.teachers.base import Opinion, Teacher

MOST_LABELS = 2000
"""A probe gains little from more."""
MOST_COMPONENTS = 64
_TEXTS_IN_MEMORY = 1024


def consult(
    teacher: Teacher, labelled: Sequence[str], targets: Sequence[int], texts: Sequence[str]
) -> Opinion:
    """The features that come back are principal components, with a mean square of 1."""
    rows = _some_of_each_class(targets)
    votes, components, summary = [], [], None
    with progress.bar("Second opinion", len(rows) + len(texts)) as advance:
        teacher.fit([labelled[row] for row in rows], [targets[row] for row in rows])
        advance(len(rows))
        for start in range(0, len(texts), _TEXTS_IN_MEMORY):
            opinion = teacher.label(part := texts[start : start + _TEXTS_IN_MEMORY])
            votes.append(torch.as_tensor(opinion.votes).detach().cpu().float())
            if votes[-1].shape != (shape := (len(part), len(teacher.options.classes))):
                raise ScrError(
                    f"The teacher '{teacher.options.name}' must give votes of the shape {shape}: "
                    "a row for each text, and a column for each class."
                )
            if opinion.features is not None:
                features = torch.as_tensor(opinion.features).detach().cpu().double().numpy()
                main = PCA(min(MOST_COMPONENTS, *features.shape), random_state=0)
                summary = summary or make_pipeline(StandardScaler(), main).fit(features)
                components.append(torch.tensor(summary.transform(features)).float())
            advance(len(part))
    return Opinion(torch.cat(votes), _evened_out(torch.cat(components)) if components else None)


def _evened_out(components: Tensor) -> Tensor:
    """Halfway to equal variances: the first few would hide the rest, and the last are noise."""
    evened = components / components.std(dim=0).sqrt().clamp(min=1e-3)
    return evened / evened.square().mean().sqrt().clamp(min=1e-3)


def _some_of_each_class(targets: Sequence[int]) -> list[int]:
    each = -(-MOST_LABELS // len(set(targets)))
    taken: Counter[int] = Counter()
    rows = []
    for row, target in enumerate(targets):
        taken[target] += 1
        if taken[target] <= each:
            rows.append(row)
    return rows
