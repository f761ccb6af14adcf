"""Several teachers that answer as one, each weighted by how well it labels rows it has not seen."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from scr_usb.errors import ScrError
from scr_usb.inference import calibration
from scr_usb.output import progress
from scr_usb.teachers import combining, hints
from scr_usb.teachers.base import Opinion, Teacher, some_of_each_class
from scr_usb.teachers.probes import Probe

MOST_LABELS = 2000
"""A probe gains little from more."""
FOLDS = 5
_LEAST_SAY = 0.08
"""A teacher with a smaller share of the votes is not worth the time to read the other texts."""
_TEXTS_IN_MEMORY = 1024


class Panel:
    """Its votes are calibrated logits, as if the classes were equally common."""

    def __init__(
        self, teachers: Sequence[Teacher], texts: Sequence[str], targets: Sequence[int]
    ) -> None:
        rows = some_of_each_class(targets, MOST_LABELS)
        self.texts, self.targets = [texts[row] for row in rows], torch.tensor(targets)[rows]
        self.folds = _folds(self.targets.tolist())
        self.teachers, self.judged = list(teachers), self.folds >= 0
        votes = self._votes_out_of_fold()
        say = combining.shares_of_the_say(votes, self._weigh(votes))
        # Weighed together, they lean to equal says. Alone, one that only guesses earns none.
        alone = torch.cat([self._weigh(own) for own in votes.split(1, dim=-1)])
        earned = torch.minimum(say, combining.shares_of_the_say(votes, alone))
        kept = (earned >= _LEAST_SAY) | (earned == earned.max())
        self.say = {t.options.name: 0.0 for t in teachers}
        """Each teacher's share of the votes."""
        self.teachers = [teacher for teacher, stays in zip(teachers, kept, strict=True) if stays]
        for teacher, share in zip(self.teachers, say[kept] / say[kept].sum(), strict=True):
            self.say[teacher.options.name] = round(share.item(), 3)
        self.weights = self._weigh(votes[..., kept])
        self.out_of_fold = votes[..., kept] @ self.weights
        """For the `judged` rows."""

    def out_of_fold_with_half_the_labels(self) -> Tensor:
        votes = self._votes_out_of_fold(every=2)
        return votes @ self._weigh(votes)

    def consult(self, texts: Sequence[str], self_training: bool = False) -> Opinion:
        """A labelled text gets its votes from the folds that lack it. The features are hints."""
        each, components = [], []
        for teacher in self.teachers:
            teacher.fit(self.texts, self.targets.tolist())
            summary = hints.Components()
            each.append(_votes(teacher, texts, summary))
            if summary.parts:
                components.append(summary.evened() * self.say[teacher.options.name] ** 0.5)
        votes = torch.stack(each, dim=-1)
        agreed = (self._self_trained(texts, votes) if self_training else votes) @ self.weights
        judged = [text for text, is_in in zip(self.texts, self.judged, strict=True) if is_in]
        unbiased = dict(zip(judged, self.out_of_fold, strict=True))
        for row, text in enumerate(texts):
            agreed[row] = unbiased.get(text, agreed[row])
        return Opinion(agreed, hints.joined(components) if components else None)

    def _self_trained(self, texts: Sequence[str], votes: Tensor) -> Tensor:
        """The probes vote again, having also learnt from the texts that the panel is surer of."""
        labelled = set(self.texts)
        rows = [row for row, text in enumerate(texts) if text not in labelled]
        agreed = votes[rows] @ self.weights
        sure = combining.surer_half(agreed)
        known = self.texts + [texts[rows[place]] for place in sure]
        targets = self.targets.tolist() + agreed[sure].argmax(dim=-1).tolist()
        taken = some_of_each_class(targets, MOST_LABELS)
        again = votes.clone()
        for number, teacher in enumerate(self.teachers):
            if isinstance(teacher, Probe):  # To ask another kind twice may cost hours, or money.
                teacher.fit([known[row] for row in taken], [targets[row] for row in taken])
                again[..., number] = _votes(teacher, texts)
        # More rows make a probe bolder, and the weights were fitted to its first votes.
        return again * (combining.spread(votes) / combining.spread(again)).nan_to_num(1)

    def _votes_out_of_fold(self, every: int = 1) -> Tensor:
        """[judged rows, classes, teachers], from every such row of a class in other folds."""
        classes = len(self.teachers[0].options.classes)
        votes = torch.zeros(len(self.texts), classes, len(self.teachers))
        for number, teacher in enumerate(self.teachers):
            for fold in self.folds[self.judged].unique():
                known, held = [], (self.folds == fold).nonzero().flatten()
                for target in range(classes):
                    others = (self.folds != fold) & (self.targets == target)
                    known += others.nonzero().flatten()[::every].tolist()
                known.sort()
                teacher.fit([self.texts[row] for row in known], self.targets[known].tolist())
                votes[held, :, number] = _ask(teacher, [self.texts[row] for row in held]).votes
        return votes[self.judged]

    def _weigh(self, votes: Tensor) -> Tensor:
        if not len(votes):
            return torch.ones(votes.shape[-1])
        known = (
            self.targets[self.judged],
            calibration.class_shares(self.targets, votes.shape[1]).log(),
        )
        equal = calibration.weights(votes.sum(dim=-1, keepdim=True), *known)
        return calibration.weights(votes, *known, usual=equal.repeat(votes.shape[-1]))


def _folds(targets: list[int]) -> Tensor:
    """Each class is dealt out in turn. A class's only row is in no fold, and always trains."""
    counts, folds = Counter(targets), torch.full([len(targets)], -1)
    dealt = sorted((r for r, t in enumerate(targets) if counts[t] > 1), key=targets.__getitem__)
    folds[dealt] = torch.arange(len(dealt)) % FOLDS
    return folds


def _votes(
    teacher: Teacher, texts: Sequence[str], summary: hints.Components | None = None
) -> Tensor:
    """Any features go into `summary`, a part of the texts at a time."""
    votes = []
    with progress.parts(f"Labelling with {teacher.options.name}", len(texts)) as begin:
        for start in range(0, len(texts), _TEXTS_IN_MEMORY):
            part = texts[start : start + _TEXTS_IN_MEMORY]
            begin(len(part))
            opinion = _ask(teacher, part)
            votes.append(opinion.votes)
            if summary and opinion.features is not None:
                summary.add(opinion.features)
    return torch.cat(votes)


def _ask(teacher: Teacher, texts: Sequence[str]) -> Opinion:
    votes, features = (
        None if part is None else torch.as_tensor(part).detach().cpu().float()
        for part in teacher.label(texts)
    )
    shape = (len(texts), len(teacher.options.classes))
    if votes is None or votes.shape != shape:
        raise ScrError(
            f"The teacher '{teacher.options.name}' must give votes of the shape {shape}: "
            "a row for each text, and a column for each class."
        )
    # A teacher that rules a class out must not make a slip infinitely costly.
    return Opinion(votes.log_softmax(dim=-1).clamp(min=-30), features)
