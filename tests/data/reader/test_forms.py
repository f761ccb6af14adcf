"""The same examples, saved in each form, read the same."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scr_usb.data.reader import ReadOptions, read_examples, read_texts
from scr_usb.errors import ScrError

ROWS = [
    ("Great café, friendly staff.", "positive"),
    ('The so-called "fix" broke it', "negative"),
    ("It arrived on Monday", None),
    ("Loved it; would buy again", "positive"),
    ("NA", "negative"),
    ("null", "positive"),
    ("First line\nand a second – for 5 €", "negative"),
]
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
HEADER = ("text", "label")


def pairs(path, **options):
    examples = read_examples(path, ReadOptions(**options))
    return list(zip(examples.texts, examples.labels, strict=True))


def separated(rows, separator=",", end="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue().replace("\n", end)


def workbook(path, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "top",
    [
        [],
        [HEADER],
        [("Satz", "Stimmung")],
        [("What did you think of the shop?", "Mood")],
        [("0", "1")],
        [("# Exported in May",)],
        [("Reviews, May",), ()],
        [("Reviews", ""), ("", ""), HEADER, ()],
        [("Date", "1 May"), ("Most common", "positive"), HEADER],
    ],
)
def test_separators_headers_and_titles(tmp_path, separator, top):
    path = tmp_path / "a.csv"
    path.write_text(separated([*top, *ROWS, ()], separator), encoding="utf-8")
    assert pairs(path) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, end):
    path = tmp_path / "a.csv"
    path.write_bytes(separated([HEADER, *ROWS], end=end).encode(encoding))
    assert pairs(path) == ROWS
    assert read_examples(path).text_column == "text"


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        ROWS,
        {"count": 7, "data": RECORDS},
        dict(enumerate(RECORDS)),
        {"text": TEXTS, "label": LABELS},
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))},
        [{"text": text, "meta": {"label": label}} for text, label in ROWS],
    ],
)
def test_json_layouts(tmp_path, document):
    path = tmp_path / "a.json"
    path.write_text(json.dumps(document, indent=2))
    assert pairs(path) == ROWS


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt"])
def test_json_lines(tmp_path, name):
    (tmp_path / name).write_text("\n\n".join(map(json.dumps, RECORDS)))
    assert pairs(tmp_path / name) == ROWS


def test_half_an_emoji_is_replaced(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "So good \\ud83d", "rewrites": ["Very good"]}')
    assert read_texts(tmp_path / "a.jsonl") == ["So good ?"]


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    path = workbook(tmp_path / "a.xlsx", About=[["By us"]], Data=[["Export"], [], HEADER, *ROWS])
    assert pairs(path) == ROWS


def test_workbook_with_two_sheets_of_texts_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=[HEADER, *ROWS], June=[HEADER, *ROWS])
    with pytest.raises(ScrError, match=r"several sheets.*May.*June"):
        read_texts(path)


def test_parquet(tmp_path):
    table = pa.table({"text": ["Good one", "Bad one", "New"], "label": [1.0, 0.0, float("nan")]})
    pq.write_table(table, tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == [("Good one", "1"), ("Bad one", "0"), ("New", None)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Great, loved it", "Bad, hated it", "Fine, I suppose"],
        ["Well, it works", "Well, it broke", "No, not for me", "No, it leaks"],
        ["Good, thanks", "Fine, thanks", "Bad, really"],
        ["It cost 1,000 dollars", "We lost 2,500 users", "Only 3,200 came"],
        ["Great review, good comment", "Nothing else", "Nothing more"],
        ['"Quoted"', '"An open quote', "NA", "null", "one\x85line\u2028only"],
        ["Hello there", "Got your text", "See you"],
        ["Great review", "Slow; loud", "Cheap | cheerful"],
    ],
)
def test_plain_lines_stay_whole(tmp_path, lines):
    (tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    assert pairs(tmp_path / "a.txt") == [(line, None) for line in lines]


@pytest.mark.parametrize("body", ['"Good, really"\nBad one\n', "Good, really\nBad one\n"])
def test_one_column(tmp_path, body):
    (tmp_path / "a.csv").write_text(f"text\n{body}")
    assert read_texts(tmp_path / "a.csv") == ["Good, really", "Bad one"]


@pytest.mark.parametrize("last", ['A 12"', "No quote"])
def test_stray_quotes_swallow_no_lines(tmp_path, last):
    rows = [('"You will love it', "1"), ("Not for me", "0"), (last, "1")]
    (tmp_path / "a.txt").write_text("".join(f"{text}\t{label}\n" for text, label in rows))
    assert pairs(tmp_path / "a.txt") == rows


def test_a_first_cell_of_two_lines_is_not_a_title(tmp_path):
    (tmp_path / "a.tsv").write_text(separated(ROWS[::-1], "\t"), encoding="utf-8")
    assert pairs(tmp_path / "a.tsv") == ROWS[::-1]


WORDS = st.sampled_from(
    [
        *["good", "bad", "the", "café", "😂", "ok,", "no;", "a|b", "it's", "1,000", "NA"],
        '"so"',
        "a\nb",
    ]
)
SENTENCES = st.lists(WORDS, max_size=6).map(lambda words: " ".join(["We", "say", *words, "now."]))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(SENTENCES, st.sampled_from(["pos", "neg", None])), max_size=12),
    separator=st.sampled_from(",;\t|"),
    top=st.sampled_from([[], [HEADER], [("Export",), (), HEADER]]),
    step=st.sampled_from([1, -1]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_written_tables_read_back(tmp_path_factory, rows, separator, top, step, encoding):
    rows = [*rows, ("It is good.", "pos"), ("It is bad.", "neg"), ("It is fine.", "pos")]
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_bytes(separated([row[::step] for row in top + rows], separator).encode(encoding))
    assert pairs(path) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accent_far_down_and_a_total_at_the_end(tmp_path, encoding):
    texts = [*["plain words"] * 30_000, "Total", "très bon café, déjà vu à l’été"]
    rows = "".join(f"{text};a\n" for text in texts)
    (tmp_path / "in.csv").write_text(f"text;label\n{rows}Total;32\n", encoding=encoding)
    assert read_examples(tmp_path / "in.csv").texts == texts
