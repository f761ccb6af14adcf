import json

import pytest

from scr_usb.cli import main
from tests.mock_server import MockServer, completion

CSV = "id;review\n1;The lid cracked after 2 days.\n2;Lovely staff, slow lift.\n"
CSV += "3;Lovely staff, slow lift.\n"


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@pytest.fixture
def augment(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(CSV)
    return lambda *words: main(["augment", *words, "--llm-server", server.url])


def test_a_users_file_becomes_a_rewrites_file(augment, tmp_path, capsys):
    assert augment("in.csv", "--strategy", "ee", "-k", "3", "--out", "out.jsonl") == 0
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(line["text"], len(line["rewrites"])) for line in lines] == [
        ("The lid cracked after 2 days.", 3),
        ("Lovely staff, slow lift.", 3),
    ]
    summary = capsys.readouterr().out
    assert "Kept: 6 of 6" in summary
    assert "Number retention before filtering: 100.0%" in summary


def test_settings_may_come_before_the_file(augment, server):
    assert augment("--llm", "mine", "--llm_temperature", "1", "in.csv") == 0
    assert (server.calls[0].body["model"], server.calls[0].body["temperature"]) == ("mine", 1)


def test_a_preview_shows_examples_and_the_time(augment, server, capsys):
    assert augment("sample", "--preview", "3") == 0
    shown = capsys.readouterr().out
    assert shown.count("[kept]") == 6
    assert "Estimated time for the 68" in shown
    assert len(server.calls) < 50


def test_nothing_is_written_when_nothing_is_kept(augment, server, tmp_path, capsys):
    server.then = completion("I cannot assist with that.")
    assert augment("in.csv", "--out", "out.jsonl") == 1
    assert "all unusable (refusal 8)" in capsys.readouterr().err
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["in.csv", "--out", "in.csv", "--overwrite"], "the input"),
        (["sample", "--out", "in.csv"], "--overwrite"),
        (["sample", "--out", "in.csv/under.jsonl"], "write to"),
        (["in.csv", "--strategy", "back"], "Choose from: back_translation"),
        (["in.csv", "-k", "0"], "num_rewrites cannot be"),
        (["in.csv", "--prompt", "absent.txt"], "absent.txt"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_is_refused_before_any_call(augment, server, tmp_path, capsys, words, message):
    assert augment(*words) == 1
    assert message in capsys.readouterr().err
    assert not server.calls
    assert (tmp_path / "in.csv").read_text() == CSV
