import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scr_usb.augment.views import WORD_VIEWS, RewriteView
from scr_usb.data import rewrites_file
from scr_usb.errors import ScrError

KEPT = ["not", "never", "didn't", "dont", "two", "4.5", "Profit", "$aapl", "without", "million"]
FREE = ["profit", "cheap", "awful,", "said", "the", "(decreased)"]


@given(st.lists(st.sampled_from(KEPT + FREE), max_size=30), st.sampled_from(list(WORD_VIEWS)))
def test_no_view_touches_a_negation_number_or_name(tokens, name):
    view = WORD_VIEWS[name](" ".join(tokens), Random(len(tokens))).split()
    assert [token for token in view if token in KEPT] == [t for t in tokens if t in KEPT]
    assert bool(view) == bool(tokens)


def test_synonyms_come_from_wordnet_and_keep_punctuation():
    assert WORD_VIEWS["synonym"]("It is (cheap).", Random(0)) == "It is (inexpensive)."


def test_each_use_draws_a_rewrite_afresh_and_none_means_noise():
    view, rng = RewriteView({"a": ["x", "y"], "so cheap": []}), Random(0)
    assert {view("a", rng) for _ in range(30)} == {"x", "y"}
    assert any("inexpensive" in view("so cheap", rng) for _ in range(5))


def test_a_rewrites_file_survives_windows_spacing_and_odd_characters(tmp_path):
    path, odd = tmp_path / "r.jsonl", 'line\u2028break "日本"\nend'
    rewrites_file.write(path, [("a b", ["x", " "]), (odd, [odd]), ("a  b", ["x", "y"])])
    extra = json.dumps({"text": "e\u0301", "rewrites": ["z"], "model": "free field"})
    path.write_bytes(
        b"\xef\xbb\xbf" + f"{path.read_text()}\n{extra}".encode().replace(b"\n", b"\r\n")
    )
    found = rewrites_file.read(path, [" a b", odd, "é", "absent"])
    assert found == {" a b": ["x", "y"], odd: [odd], "é": ["z"], "absent": []}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"text": "a", "rewrites": ["x"]}\n{"text": "b", "rew', "line 2"),
        (b'{"text": "a", "rewrites": "x"}', "line 1.*Write each line as"),
        (b'{"text": "other", "rewrites": ["x"]}', "no rewrite for any"),
        (b'{"text": "a", "rewrites": [], "format_version": 2}', "Upgrade"),
        ('{"text": "a"}'.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_rewrites_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "r.jsonl").write_bytes(content)
    with pytest.raises(ScrError, match=message):
        rewrites_file.read(tmp_path / "r.jsonl", ["a"])
