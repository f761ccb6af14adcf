import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import pytest

from scr_usb.augment.llm import engine
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.data import corpora
from scr_usb.errors import ScrError
from scr_usb.storage import files
from tests.mock_server import HANG, MockServer, completion, rewrites

TEXTS = [row.text for row in corpora.load("sample", corpora.SAMPLE)]


def rewrite(server, texts, strategy="ee", **settings):
    with Rewriter(strategy, RewriteSettings(llm_server=server.url, **settings)) as rewriter:
        return {verdicts.text: verdicts.kept for verdicts in rewriter.rewrite(texts)}


def command(server, tmp_path, name, texts):
    (tmp_path / name).write_text("\n".join(texts))
    options = ["--strategy=ee", f"--llm_server={server.url}", "--llm_concurrency=4"]
    return [sys.executable, "-m", "scr_usb", "augment", tmp_path / name, *options]


def test_equal_texts_are_generated_once_and_never_again(monkeypatch):
    monkeypatch.setattr(engine, "WINDOW", 3)
    with MockServer() as server:
        first = rewrite(server, TEXTS[:8] * 2)
        assert Counter(call.text for call in server.calls) == Counter(TEXTS[:8])
        assert rewrite(server, TEXTS[:8]) == first
    assert len(server.calls) == 8
    assert list(first) == TEXTS[:8]


def test_a_larger_k_only_adds_samples():
    with MockServer() as server:
        two = rewrite(server, TEXTS[:5])
        five = rewrite(server, TEXTS[:5], num_rewrites=5)
        assert [call.body["n"] for call in server.calls] == [2] * 5 + [3] * 5
        assert all(len(five[text]) == 5 and five[text][:2] == two[text] for text in two)
        assert rewrite(server, TEXTS[:5]) == two


@pytest.mark.parametrize(
    "change", [{"llm": "other"}, {"llm_temperature": 1}, {"llm_top_p": 1}, {"strategy": "ce"}]
)
def test_another_model_prompt_or_sampling_is_another_entry(change):
    with MockServer() as server:
        rewrite(server, TEXTS[:1])
        rewrite(server, TEXTS[:1], **change)
    assert len(server.calls) == 2


def test_rejected_samples_are_retried_a_bounded_number_of_times():
    with MockServer(rewrites, then=lambda call: completion(call.text, call.text)) as server:
        rewrite(server, TEXTS[:1])
        for _ in range(2):
            assert rewrite(server, TEXTS[:2], llm_retries=2)[TEXTS[1]] == []
    assert len(server.calls) == len({call.body["seed"] for call in server.calls}) == 1 + 3


def test_a_retry_asks_only_for_what_is_missing():
    with MockServer(completion("Revenue grew.", "")) as server:
        assert len(rewrite(server, ["Sales rose."])["Sales rose."]) == 2
    assert [call.body.get("n") for call in server.calls] == [2, None]


def test_names_from_the_prompts_examples_do_not_leak():
    with MockServer(then=completion("Tarmek sold more.")) as server:
        found = rewrite(server, ["Sales rose.", "Tarmek's sales rose."], "ce")
    assert list(found.values()) == [[], ["Tarmek sold more."]]


def test_blank_and_overlong_texts_are_not_sent():
    with MockServer() as server:
        assert list(rewrite(server, [" ", "word " * 1000]).values()) == [[], []]
    assert not server.calls


def test_a_kill_loses_only_what_was_in_flight(tmp_path):
    with MockServer(*[rewrites] * 30, then=HANG) as server:
        with subprocess.Popen(command(server, tmp_path, "a.txt", TEXTS[:60])) as child:
            while len(server.calls) < 34:
                assert child.poll() is None
                time.sleep(0.01)
            child.kill()
        answered, server.calls, server.then = server.calls[:30], [], rewrites
        assert all(rewrite(server, TEXTS[:60], llm_retries=0).values())
    assert {call.text for call in server.calls} == set(TEXTS[:60]) - {c.text for c in answered}


def test_two_processes_on_one_cache_lose_nothing(tmp_path):
    with MockServer() as server:
        halves = {"a.txt": TEXTS[:150], "b.txt": TEXTS[199:49:-1]}
        children = [subprocess.Popen(command(server, tmp_path, *half)) for half in halves.items()]
        assert [child.wait() for child in children] == [0, 0]
        server.calls.clear()
        assert all(rewrite(server, TEXTS[:200]).values())
    assert not server.calls


def test_a_full_disk_keeps_finished_work(monkeypatch):
    connect = sqlite3.connect

    def with_little_room(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 5")
        return database

    with MockServer() as server:
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", with_little_room)
            with pytest.raises(ScrError, match=r"disk is full.*Free some space"):
                rewrite(server, TEXTS[:100])
        stored = Rewriter("ee", RewriteSettings(llm_server=server.url))
        assert 0 < len(stored.pending(TEXTS[:100])) < 90
        assert all(rewrite(server, TEXTS[:100]).values())


def test_a_damaged_or_newer_cache_is_refused():
    path = Rewriter("ce", RewriteSettings()).cache.path
    assert path.parent == files.cache_dir()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ScrError, match="Upgrade"):
        Rewriter("ce", RewriteSettings())
    path.write_bytes(b"not a database" * 99)
    with pytest.raises(ScrError, match="damaged"):
        Rewriter("ce", RewriteSettings())
