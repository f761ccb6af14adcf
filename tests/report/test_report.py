import json
from html.parser import HTMLParser

import pandas as pd
import pytest

import scr_usb
from scr_usb.cli import main
from scr_usb.config import Config
from scr_usb.errors import ScrError
from scr_usb.report import runs, summary, tables, writing
from scr_usb.storage.run_folder import RunFolder

ODD = "<b>R&D_50%</b> $x^$|"


def write_run(root, algorithm, seed, accuracy, name=None, test_rows="t", **settings):
    folder = root / (name or f"{algorithm}{seed}{len(settings)}")
    folder.mkdir(parents=True)
    identity = Config().flat() | {"algorithm": algorithm, "seed": seed}
    identity |= {
        "protocol": "paper",
        "strong_aug": "ce" if "scr" in algorithm else "none",
    } | settings
    result = identity | {
        "test": {"accuracy": accuracy, "macro_f1": accuracy - 0.1},
        "confusion": [[50, 10], [15, 25]],
        "classes": [ODD, "other"],
        "labels": {"train": 600, "validation": 300, "test": 100},
        "unlabelled": 999,
        "data": {"test": test_rows, "validation": "v", "labelled": seed, "unlabelled": seed},
    }
    (folder / "run.json").write_text(json.dumps(identity))
    (folder / "result.json").write_text(json.dumps(result))
    (folder / "curve.jsonl").write_text('{"step": 1, "eval/accuracy": 0.5}\n')
    return RunFolder(folder)


@pytest.fixture
def root(tmp_path):
    for seed, (alone, scr) in enumerate([(0.70, 0.71), (0.72, 0.74), (0.74, 0.77)]):
        write_run(tmp_path / "runs", "supervised", seed, alone)
        write_run(tmp_path / "runs", "scr_ce", seed, scr, consistency_loss="ce")
    return tmp_path / "runs"


def test_the_statistics_by_hand(root, tmp_path):
    write_run(root, "scr_ce", 1, 0.5, "focal", consistency_loss="focal")
    markdown = writing.write(root, tmp_path / "out")
    # Gains of 1, 2 and 3 points: t(2) is 4.303, and 4.303 / sqrt(3) is 2.48.
    assert (
        "| SCR-CE | 3 | 74.00 ± 3.00 | 64.00 ± 3.00 | +2.00 ± 2.48 | +2.00 ± 2.48 | 75.62 / 70.61 |"
        in markdown
    )
    assert (
        "(consistency_loss focal) | 1 | 50.00 | 40.00 | -22.00 | -22.00 | 74.51 / 68.16" in markdown
    )
    assert "| Majority class |  | 60.00 | 37.50 |" in markdown
    assert "600 training labels in 2 classes, 300 validation labels" in markdown
    row = pd.read_csv(tmp_path / "out" / "results.csv").set_index("method").loc["SCR-CE"]
    assert row.accuracy_welch_p == pytest.approx(0.398, abs=0.002)


def test_protocols_are_kept_apart_and_other_data_is_refused(root):
    write_run(root, "supervised", 0, 0.9, "clean", test_rows="other", protocol="clean")
    found = tables.build(runs.load(root), None)
    assert [(table.protocol, len(table.runs)) for table in found] == [("clean", 1), ("paper", 6)]
    write_run(root, "supervised", 3, 0.9, test_rows="other")
    with pytest.raises(ScrError, match="different test rows"):
        tables.build(runs.load(root), None)


def test_a_copied_run_does_not_count_twice(root):
    write_run(root, "supervised", 0, 0.7, "copy")
    with pytest.raises(ScrError, match="would count twice"):
        tables.build(runs.load(root), None)


def test_names_stay_text(tmp_path):
    write_run(tmp_path / "runs", "supervised", 0, 0.7, dataset=f"={ODD}")
    markdown = writing.write(tmp_path / "runs", tmp_path / "out")
    assert r"=\<b\>R\&D_50%\</b\> \$x^\$\|" in markdown
    latex = (tmp_path / "out" / "results.tex").read_text()
    assert r"\textless{}b\textgreater{}R\&D\_50\%" in latex
    assert pd.read_csv(tmp_path / "out" / "results.csv").dataset[0] == f"'={ODD}"
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed((tmp_path / "out" / "report.html").read_text())
    assert ODD in "".join(words)
    assert not {"b", "script", "link"} & {tag for tag, _ in tags}
    assert {found["src"][:14] for tag, found in tags if tag == "img"} == {"data:image/png"}


def test_only_a_reports_own_files_are_replaced(root, tmp_path):
    for _ in range(2):
        writing.write(root, tmp_path / "out")
    (tmp_path / "results.md").write_text("mine")
    with pytest.raises(ScrError, match="did not write this"):
        writing.write(root, tmp_path)
    with pytest.raises(ScrError, match="no finished run"):
        writing.write(tmp_path / "out", tmp_path / "again")


def test_real_runs_with_all_figures(quick, tmp_path):
    scr_usb.train(**quick)
    arguments = ["report", str(quick["save_dir"]), "--out", str(tmp_path / "out")]
    assert main(arguments) == 0
    kinds = {path.name.split("_")[0] for path in (tmp_path / "out" / "figures").glob("*.png")}
    assert kinds == {"curves", "confusion", "words"}


def test_runs_on_different_rewrites_files_are_different_rows(tmp_path):
    for name in ("llama", "qwen"):
        write_run(tmp_path, "scr_ce", 0, 0.7, name=name)
        (tmp_path / name / "config.yaml").write_text(f"rewrites: data/{name}.jsonl")
    [table] = tables.build(runs.load(tmp_path), None)
    assert [row.method for row in table.rows[1:]] == [
        "SCR-CE (rewrites llama.jsonl)",
        "SCR-CE (rewrites qwen.jsonl)",
    ]


def test_holm_by_hand():
    assert summary.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_summary_by_hand(tmp_path):
    gains = {"supervised": [0, 0, 0], "scr_ce": [4, 5, 6], "fixmatch": [0.7, 1, 1.4]}
    gains |= {"freematch": [-1, 0, 2]}
    for algorithm, own in gains.items():
        for seed, gain in enumerate(own):
            write_run(tmp_path / "runs", algorithm, seed, (70 + seed + gain) / 100)
        write_run(tmp_path / "runs", algorithm, 0, 0.6 - own[0] / 100, num_labels=300)
    writing.write(tmp_path / "runs", tmp_path / "out", error_rate=True)
    text = (tmp_path / "out" / "summary.md").read_text()
    assert "| Method | Strong view | Validation labels | fsa 300 | fsa 600 | Mean rank |" in text
    # SCR-CE's p is 0.013, which is 0.039 among three. FixMatch's 0.036 does not survive that.
    assert r"| SCR-CE | ce | 300 | 44.00 | **24.00 ± 2.00\*** | 2.5 |" in text
    assert "| FixMatch |  | 300 | 40.70 | 27.97 ± 1.35 | 2.5 |" in text
    assert "| FreeMatch |  | 300 | **39.00** | 28.67 ± 2.52 | 2.0 |" in text
    assert r"\label{tab:error-paper}" in (tmp_path / "out" / "summary.tex").read_text()
    for name in ("labels_fsa_300_paper", "overlay_fsa_600_paper"):
        assert (tmp_path / "out" / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_rows_keep_their_names_unless_those_would_merge_different_runs(tmp_path):
    def won(rate):
        return [
            {"settings": {"lr": rate}, "metric": "accuracy", "score": 0.8, "seeds": 2, "stopped": 0}
        ]

    write_run(tmp_path, "supervised", 0, 0.7, lr=3e-5).write_row(None, won(3e-5))
    write_run(tmp_path, "scr_ce", 0, 0.7, lr=2e-5).write_row(ODD, won(2e-5))
    [table] = tables.build(runs.load(tmp_path), None)
    assert [row.method for row in table.rows[1:]] == ["Labelled-only", ODD]
    write_run(tmp_path, "scr_ce", 1, 0.7, lr=4e-5).write_row(ODD, won(4e-5))
    [table] = tables.build(runs.load(tmp_path), None)
    assert [row.method for row in table.rows[2:]] == [f"{ODD} (lr 2e-05)", f"{ODD} (lr 4e-05)"]
