"""What the teachers alone can tell a user in seconds: what to label, and which labels to doubt."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from scr_usb.compute import memory
from scr_usb.data.corpora import Row
from scr_usb.data.duplicates import users_text_key
from scr_usb.data.reader.labels import label_key
from scr_usb.data.sheets import SUGGESTED, Pick
from scr_usb.data.splits import sorted_classes
from scr_usb.errors import ScrError
from scr_usb.fit import choosing, models
from scr_usb.fit import rows as user_rows
from scr_usb.fit.rows import Rows
from scr_usb.inference import metrics
from scr_usb.output import progress
from scr_usb.teachers import combining, hints, sentiments
from scr_usb.teachers import registry as teachers
from scr_usb.teachers.base import Teacher, TeacherOptions, topics
from scr_usb.teachers.panel import Panel
from scr_usb.teachers.probes import Probe

MOST_TO_AUDIT = 5000
_NEIGHBOURS = 2
_FEWEST_FOR_A_TREND = 50
_SURE_OF_A_TREND = 0.9


@dataclass(frozen=True)
class Advice:
    picks: list[Pick]
    columns: dict[str, list[Any]]
    """Each with a value for each pick."""
    classes: list[str]
    in_words: str


@dataclass(frozen=True)
class Teachers:
    second_opinion: str = models.AUTO
    gpu: int | None = None

    def of(self, rows: Rows, classes: Sequence[str]) -> list[Teacher]:
        memory.reuse_freed_memory()
        named = models.teachers(self.second_opinion, rows.language() == "en", classes)
        if not teachers.names(named) or len(teachers.models_of(named)) < len(teachers.names(named)):
            raise ScrError(f"second_opinion cannot be {named} here. Name models, or leave it out.")
        examples: dict[str, Any] = {"sentiment_examples": True, "name_examples": True}
        return [
            Probe(TeacherOptions(name, classes, gpu=self.gpu, **examples))
            for name in teachers.names(named)
        ]


def suggest(rows: Rows, count: int, described: Mapping[str, str], source: Teachers) -> Advice:
    """`described` has what the user said of each class that they named, if anything."""
    if count < 1:
        raise ScrError(f"count cannot be {count}: it is how many rows to label, so try 30.")
    if not rows.unlabelled:
        raise ScrError(f"Every text of {rows.data.source} has a label. Try scr-usb audit, or fit.")
    pool = [row.text for row in user_rows.sample(rows, max(user_rows.SAMPLE, 2 * count))]
    if len(pool) < len(rows.unlabelled):
        progress.say(f"Choosing from a sample of {len(pool):,} of {len(rows.unlabelled):,} texts.")
    names = {label_key(name): name for name in described}
    names |= {key: rows.name_of(key) for key in rows.classes()}
    members = source.of(rows, sorted_classes(names))
    guesses: list[str] = []
    if len(rows.classes()) == len(names) > 1:
        panel, prior = _panel(rows, members)
        votes, features = panel.consult(pool)
        assert features is not None
        chosen = choosing.uncertain_and_diverse(features, votes.softmax(dim=-1), count)
        guesses = [names[rows.classes()[(votes[row] + prior).argmax()]] for row in chosen]
        words = _progress_in_words(panel, prior, len(rows.labelled))
    else:
        features, likeness = _without_labels(members, pool, _typical(names.values(), described))
        chosen = choosing.representative(features, count)
        if len(names) > 1:
            guesses = [list(names.values())[likeness[row].argmax()] for row in chosen]
        words = "These rows are typical of the file. Once each class has a label, doubt chooses."
    picks = rows.picks([pool[row] for row in chosen])
    return Advice(picks, {SUGGESTED: guesses} if guesses else {}, list(names.values()), words)


def audit(rows: Rows, count: int, source: Teachers) -> Advice:
    if count < 1:
        raise ScrError(f"count cannot be {count}: it is how many rows to check, so try 100.")
    user_rows.check_classes(rows)
    classes, data = rows.classes(), rows.data
    # One row for each label that a text was given.
    given: dict[tuple[str, str], int] = {}
    for place, (text, label) in enumerate(zip(data.texts, data.labels, strict=True)):
        if label is not None:
            given.setdefault((users_text_key(text), label), place)
    checked = sorted(given, key=lambda pair: user_rows.rank(pair[0]))[:MOST_TO_AUDIT]
    if len(checked) < len(given):
        progress.say(f"Checking a sample of {len(checked):,} of {len(given):,} labels.")
    # As the panel has them, so that it knows a text that it has learnt from.
    spelt = {users_text_key(row.text): row.text for row in rows.labelled}
    texts = [spelt.get(key, data.texts[given[key, label]]) for key, label in checked]
    targets = torch.tensor([classes.index(label) for _, label in checked])
    keys = {key for key, _ in checked}
    in_sample = [row for row in rows.labelled if users_text_key(row.text) in keys]
    in_sample += {row.label: row for row in rows.labelled if len(given) > len(checked)}.values()
    panel, prior = _panel(rows, source.of(rows, classes), list(dict.fromkeys(in_sample)))
    votes, features = panel.consult(texts)
    assert features is not None
    chances = (votes + prior).softmax(dim=-1)
    own = chances.gather(1, targets[:, None])[:, 0]
    doubtful = own.argsort(stable=True)[:count].tolist()

    names = [rows.name_of(key) for key in classes]
    picks = [
        Pick(data.row_of(given[pair]), data.texts[given[pair]], rows.name_of(pair[1]))
        for pair in checked
    ]
    columns: dict[str, list[Any]] = {
        SUGGESTED: [names[chances[row].argmax()] for row in doubtful],
        "label_probability": [round(own[row].item(), 3) for row in doubtful],
    }
    likeness = normalize(features[doubtful]) @ normalize(features).T
    likeness[range(len(doubtful)), doubtful] = -torch.inf
    for number, nearest in enumerate(likeness.topk(_NEIGHBOURS).indices.T, 1):
        columns[f"nearest_{number}"] = [f"{picks[n].label}: {picks[n].text}" for n in nearest]
    disputed = int((chances.argmax(dim=-1) != targets).sum())
    words = f"The teachers would give {disputed:,} of {len(checked):,} texts another label."
    return Advice([picks[row] for row in doubtful], columns, names, words)


def _panel(
    rows: Rows, members: Sequence[Teacher], labelled: Sequence[Row] = ()
) -> tuple[Panel, Tensor]:
    """With the prior to add to its votes."""
    labelled, classes = labelled or rows.labelled, rows.classes()
    targets = [classes.index(row.label) for row in labelled]
    prior = combining.cautious_prior(torch.tensor(targets), len(classes))
    return Panel(members, [row.text for row in labelled], targets), prior


def _typical(names: Collection[str], described: Mapping[str, str]) -> list[list[str]]:
    """For each class, the texts that stand for it while it has no label."""
    if (meant := sentiments.named([*names])) and not any(described.values()):
        return [sentiments.examples([name])[0] for name in meant]
    return [[described.get(name) or name] for name in names]


def _without_labels(
    members: Sequence[Any], texts: Sequence[str], typical: Sequence[Sequence[str]]
) -> tuple[Tensor, Tensor]:
    """The texts' features, and how like each class's typical texts each one is."""
    parts, likeness = [], torch.zeros(len(texts), len(typical))
    for member in members:
        features, components = member.reader.features(texts), hints.Components()
        components.add(features)
        parts.append(components.evened())
        examples = sentiments.examples(sentiments.ALL)[0] * (len(typical) <= len(sentiments.ALL))
        if examples := examples + topics(member.options.classes):
            member.reader.features(examples)  # Now, so that the next round loads no model.
        if len(typical) > 1:
            spread = features.std(dim=0, correction=0) + 1e-6
            known = torch.stack([member.reader.features(some).mean(dim=0) for some in typical])
            own, theirs = ((rows - rows.mean(dim=0)) / spread for rows in (features, known))
            likeness += normalize(own) @ normalize(theirs).T
    return hints.joined(parts), likeness


def _progress_in_words(panel: Panel, prior: Tensor, labels: int) -> str:
    truth, logits = panel.targets[panel.judged], panel.out_of_fold + prior
    if len(truth) < _FEWEST_FOR_A_TREND:
        trend = "That is too few to show whether more are paying, so go on."
    else:
        fewer = panel.out_of_fold_with_half_the_labels() + prior
        losses = (cross_entropy(each, truth, reduction="none") for each in (fewer, logits))
        before = metrics.scores(truth, fewer.argmax(dim=-1))["macro_f1"]
        pays = metrics.chance_of_a_gain(*losses) > _SURE_OF_A_TREND
        trend = f"Half of them give {before:.0%}, and by log loss more labels are " + (
            "still paying." if pays else "no longer surely paying."
        )
    if not len(truth):
        return f"{labels:,} labels. {trend}"
    scores = metrics.scores(truth, logits.argmax(dim=-1))
    return (
        f"With {labels:,} labels, cross-validated accuracy is {scores['accuracy']:.0%} and "
        f"macro-F1 {scores['macro_f1']:.0%}. {trend}\n"
        "Rows that were chosen for being hard lower those scores."
    )
