"""What helps a probe with topics: the classes' names, and learning from its own surer votes."""

import itertools

import pytest
import torch

from scr_usb.fit import models
from scr_usb.teachers import combining, panel
from scr_usb.teachers.base import TeacherOptions
from scr_usb.teachers.panel import Panel
from scr_usb.teachers.probes import Probe
from tests.teachers.test_panel import Knowing

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
THINGS = {
    "animal": "goat otter horse spider salmon eagle wolf rabbit",
    "food_and_drink": "soup coffee bread pasta cheese wine pizza salad",
    "musical_instrument": "violin drum flute piano trumpet guitar cello harp",
    "sport": "tennis rugby golf boxing hockey rowing soccer skiing",
    "vehicle": "tram lorry scooter taxi ferry van tractor bus",
    "weather": "rain fog thunder snow drought hail wind frost",
}
FRAMES = ["My aunt wrote about the {}", "Is the {} still a worry?", "We saw the {} on Monday"]
TEXTS = [
    frame.format(words.split()[n])
    for n, frame, words in itertools.product(range(8), FRAMES, THINGS.values())
]
TARGETS = [n % len(THINGS) for n in range(len(TEXTS))]
LABELLED = [0, 1, 8, 9, 16, 17, 24, 25, 32, 33, 22, 23]
"""Two a class, whose frames mislead."""


def votes(classes=tuple(THINGS), names=False, self_training=False):
    probe = Probe(TeacherOptions(MINILM, classes, name_examples=names))
    found = Panel([probe], [TEXTS[row] for row in LABELLED], [TARGETS[row] for row in LABELLED])
    return found.consult(TEXTS, self_training).votes


def accuracy(**options):
    return (votes(**options).argmax(dim=-1) == torch.tensor(TARGETS)).float().mean().item()


def test_the_names_help():
    assert accuracy(names=True) > accuracy() + 0.05


def test_names_that_mean_nothing_do_little_harm():
    assert accuracy(names=True, classes=[f"queue {c}" for c in "abcdef"]) > accuracy() - 0.03


def test_numbers_are_no_examples():
    assert torch.equal(*(votes(list("012345"), names) for names in (False, True)))


def test_self_training_mends_mistakes_and_makes_the_votes_no_bolder():
    first, second = (votes(names=True, self_training=x) for x in (False, True))
    assert accuracy(names=True, self_training=True) > accuracy(names=True)
    assert (combining.spread(second) / combining.spread(first)).item() == pytest.approx(1, abs=0.1)
    assert torch.equal(first[LABELLED], second[LABELLED])


def test_self_training_keeps_every_label_within_the_cap(monkeypatch):
    learnt, fit = [], Probe.fit
    monkeypatch.setattr(Probe, "fit", lambda *given: learnt.append(given[1]) or fit(*given))
    monkeypatch.setattr(panel, "MOST_LABELS", 30)
    votes(self_training=True)
    assert {TEXTS[row] for row in LABELLED} < set(learnt[-1])
    assert len(learnt[-1]) <= 30


def test_self_training_asks_no_other_kind_of_teacher_again():
    texts, teacher = [f"{n % 3} text {n}" for n in range(30)], Knowing(TeacherOptions("", "abc"))
    found = Panel([teacher], texts[:9], [0, 1, 2] * 3)
    assert torch.allclose(*(found.consult(texts, x).votes for x in (False, True)))
    assert list(teacher.known) == texts[:9]


def test_a_pool_of_labelled_texts_leaves_nothing_to_learn():
    found = Panel([Probe(TeacherOptions(MINILM, list(THINGS)))], TEXTS[:12], TARGETS[:12])
    assert torch.equal(*(found.consult(TEXTS[:12], x).votes for x in (False, True)))


def test_each_class_gives_its_own_surer_half():
    margins = torch.tensor([9.0, 7, 8, 6, -1, -2, -0.5])
    assert combining.surer_half(torch.stack([margins, 0 * margins], dim=1)) == [0, 2, 5, 4]


@pytest.mark.parametrize(
    ("classes", "labels", "keys"),
    [
        (["negative", "positive", "mixed"], 30, ""),
        (["1", "2", "3"], 30, ""),
        (["billing", "delivery"], 30, "name_examples self_training"),
        ([str(n) for n in range(13)], 30, "self_training refit_head"),
        ([str(n) for n in range(13)], 2001, ""),
    ],
)
def test_what_fit_turns_on(classes, labels, keys):
    assert [key for key, is_on in models.teaching(classes, labels).items() if is_on] == keys.split()
