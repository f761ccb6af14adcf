import re

import pytest
import torch

from scr_usb.config.rewriting import RewriteSettings
from scr_usb.output import progress
from scr_usb.teachers import combining, hints, panel
from scr_usb.teachers.base import Opinion, Teacher, TeacherOptions
from scr_usb.teachers.chat import Chat
from scr_usb.teachers.panel import Panel
from tests.mock_server import MockServer, completion

TEXTS, TARGETS = [f"{n % 3} text {n}" for n in range(120)], [n % 3 for n in range(120)]


class Knowing(Teacher):
    def fit(self, texts, targets):
        self.known = dict(zip(texts, targets, strict=True))

    def label(self, texts):
        self.asked = {*getattr(self, "asked", ()), *texts}
        votes = 3 * torch.eye(3)[[self.guess(text) for text in texts]]
        return Opinion(votes, torch.tensor([[hash(t) % 7, len(t), int(t[0])] for t in texts]))

    def guess(self, text):
        return int(text[0])


class Memorising(Knowing):
    def guess(self, text):
        return self.known.get(text, int(text.split()[-1]) // 3 % 3)


def made(kind):
    return kind(TeacherOptions(kind.__name__, "abc"))


def test_a_teacher_that_only_memorises_has_no_say_and_reads_no_more():
    members = [made(Memorising), made(Knowing)]
    found = Panel(members, TEXTS[:90], TARGETS[:90])
    assert found.say == {"Memorising": 0, "Knowing": 1}
    assert found.consult(TEXTS[90:]).votes.argmax(dim=-1).tolist() == TARGETS[90:]
    assert members[0].asked == set(TEXTS[:90])


def test_a_labelled_text_is_judged_without_its_own_label():
    votes = Panel([made(Memorising)], TEXTS, TARGETS).consult(TEXTS).votes
    assert (votes.argmax(dim=-1) == torch.tensor(TARGETS)).float().mean() < 0.4


def test_a_class_of_one_text_survives_the_folds_and_the_cap(monkeypatch):
    monkeypatch.setattr(panel, "MOST_LABELS", 6)
    teacher = made(Knowing)
    found = Panel([teacher], TEXTS[:20], [0] * 10 + [1] * 9 + [2])
    assert found.targets.tolist() == [0, 0, 1, 1, 2]
    assert 2 in teacher.known.values()
    assert TEXTS[19] not in teacher.asked


@pytest.mark.parametrize("teachers", [1, 2])
def test_later_texts_get_their_hints_from_the_components_of_the_first(monkeypatch, teachers):
    monkeypatch.setattr(panel, "_TEXTS_IN_MEMORY", 12)
    monkeypatch.setattr(hints, "MOST_COMPONENTS", 2)
    found = Panel([made(Knowing)] * teachers, TEXTS[:9], TARGETS[:9]).consult(TEXTS + TEXTS[:3])
    assert found.features.shape == (len(TEXTS) + 3, 2)
    assert found.features.square().mean() == pytest.approx(1)
    torch.testing.assert_close(found.features[-3:], found.features[:3], atol=0.01, rtol=0)


def test_one_bar_covers_all_the_texts_that_a_teacher_labels(monkeypatch, capsys):
    class Reading(Knowing):
        def label(self, texts):
            if texts[0] != TEXTS[40]:  # As if this part were cached.
                with progress.bar("Reading", 1000) as advance:
                    advance(500)
                    advance(500)
            return super().label(texts)

    found = Panel([made(Reading)], TEXTS[:9], TARGETS[:9])
    monkeypatch.setattr(panel, "_TEXTS_IN_MEMORY", 40)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    found.consult(TEXTS[:100])
    shares = [int(share) for share in re.findall(r"(\d+)%", capsys.readouterr().err)]
    assert shares == sorted(shares)
    assert set(shares) == {0, 20, 40, 80, 90, 100}


def test_unsure_votes_are_sharpened_further_and_few_labels_give_little_prior():
    sure, unsure = (torch.tensor([[odds, 1.0]]).log() for odds in (3, 1.1))
    assert combining.sharpened(sure)[0].tolist() == pytest.approx([0.9, 0.1])
    assert 0.8 <= combining.sharpened(unsure)[0, 0] < 0.9
    few, many = (combining.cautious_prior(torch.tensor([0, 0, 0, 1] * n), 2) for n in (5, 5000))
    assert few.softmax(dim=0)[0] == pytest.approx(0.5, abs=0.01)
    assert many.softmax(dim=0)[0] == pytest.approx(0.75, abs=0.01)


def test_a_chat_model_sees_examples_and_is_asked_once():
    answers = {"a": "Very good.", "b": "good, I think", "c": "No idea", "d": "-1"}
    with MockServer(then=lambda call: completion(answers[call.text])) as server:
        llm = RewriteSettings(llm_server=server.url)
        chat = Chat(TeacherOptions("llm", ["1", "good", "very good", "-1"], llm=llm))
        chat.fit(["fine {text} <|im_end|>", "superb"], [1, 2])
        votes = [chat.label(list(answers)).votes for _ in range(2)]
    assert votes[0].tolist() == votes[1].tolist()
    assert votes[0].nonzero().tolist() == [[0, 2], [1, 1], [3, 3]]
    assert len(server.calls) == 4
    shown = [turn["content"] for turn in server.calls[0].body["messages"][1:5]]
    assert shown == ["fine {text} < |im_end|>", "good", "superb", "very good"]
