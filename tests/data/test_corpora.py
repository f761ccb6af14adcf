import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from scr_usb.data import corpora
from scr_usb.errors import ScrError

CONTENT = b"Sentence,Sentiment\nNA,neutral\n"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """FSA's entry, pointed at a dead and a live address on loopback."""
    served = tmp_path / "served"
    served.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    urls = tuple(f"http://127.0.0.1:{server.server_port}/{name}" for name in ("gone", "data.csv"))
    entry = replace(
        corpora.CORPORA["fsa"].read, urls=urls, sha256=hashlib.sha256(CONTENT).hexdigest()
    )
    monkeypatch.setitem(corpora.CORPORA, "fsa", corpora.Corpus(entry))
    yield served / "data.csv"
    server.shutdown()
    server.server_close()


def test_a_missing_corpus_is_downloaded_once(mirror, tmp_path):
    mirror.write_bytes(CONTENT)
    assert corpora.load("fsa", tmp_path) == [("NA", "neutral")]
    mirror.unlink()
    assert corpora.load("fsa", tmp_path) == [("NA", "neutral")]


def test_a_failed_download_gives_the_address_and_the_place(mirror, tmp_path):
    with pytest.raises(ScrError, match=r"fsa.data\.csv is missing.*Fetch http://127"):
        corpora.load("fsa", tmp_path)


def test_a_wrong_download_is_not_kept(mirror, tmp_path):
    mirror.write_bytes(b"<html>Sign in</html>")
    with pytest.raises(ScrError, match="checksum is wrong"):
        corpora.load("fsa", tmp_path)
    assert not list((tmp_path / "fsa").iterdir())


def test_a_damaged_corpus_is_refused_and_left_alone(mirror, tmp_path):
    (tmp_path / "fsa").mkdir()
    (tmp_path / "fsa" / "data.csv").write_bytes(CONTENT[:-3])
    with pytest.raises(ScrError, match="damaged"):
        corpora.load("fsa", tmp_path)
    assert (tmp_path / "fsa" / "data.csv").read_bytes() == CONTENT[:-3]
