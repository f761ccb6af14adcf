import json
import os
import subprocess
import sys

import pytest

from scr_usb.cli import main


@pytest.fixture
def reviews(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("text,label\nGood café,Pos\nIt broke,neg\nIt came,\nSo good,pos\n", "utf-8")
    return str(path)


def test_json(reviews, capsys):
    assert main(["inspect", reviews, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "rows": 4,
        "text_column": "text",
        "label_column": "label",
        "unlabelled": 1,
        "classes": {"neg": 1, "Pos": 2},
        "sheet": None,
        "skipped": {},
    }


def test_summary_shows_classes_and_first_rows(reviews, capsys):
    assert main(["inspect", reviews]) == 0
    out = capsys.readouterr().out
    assert "  Pos: 2\n" in out
    assert "[unlabelled] It came\n" in out


@pytest.mark.parametrize("option", ["--text-column", "--label-column"])
def test_an_unknown_column_lists_the_real_ones(reviews, capsys, option):
    assert main(["inspect", reviews, option, "stars"]) == 1
    assert f"Columns: text, label. Name one with {option}." in capsys.readouterr().err


def test_imports_nothing_heavy_and_survives_an_ascii_terminal(reviews):
    script = (
        "import sys; from scr_usb.cli import main; assert main(sys.argv[1:]) == 0; "
        "assert not {'torch', 'semilearn', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    subprocess.run([sys.executable, "-c", script, "inspect", reviews], env=env, check=True)
