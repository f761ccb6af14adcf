"""Which columns are read, what labels mean, and what is refused."""

import gzip
import random

import pytest

from scr_usb.data.reader import ReadOptions, read_examples, read_texts
from scr_usb.errors import ScrError


@pytest.fixture
def write(tmp_path):
    def write(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_labels_have_one_spelling(write):
    cells = ["Positive ", "positive", "1.0", "+1", "1e+00", "-1", "2,5", "None", " ", "NA"]
    path = write("text;label\n" + "".join(f"Some text;{cell}\n" for cell in cells))
    expected = ["positive", "positive", "1", "1", "1", "-1", "2.5", "none", None, None]
    assert read_examples(path).labels == expected


@pytest.mark.parametrize(
    ("content", "text", "label"),
    [
        (
            "review_id,title,reviewText,stars\n"
            "1,So so.,It is ok for the price,3\n2,Oh no!,It broke in a day,3\n",
            "reviewText",
            "stars",
        ),
        ("id,date,blurb\n1,2024-01-01,It is ok\n2,2024-01-01,It broke\n", "blurb", None),
        ("review,blurb\npos,It is ok\nneg,It broke\npos,It is good\n", "blurb", "review"),
        ("text,label,shop\nIt is ok,,A\nIt broke,,A\nIt is good,,B\n", "text", "label"),
        ("7,pos,It is ok\n8,neg,It broke\n9,pos,It is good\n", "3", "2"),
    ],
)
def test_columns_are_found(write, content, text, label):
    examples = read_examples(write(content))
    assert (examples.text_column, examples.label_column) == (text, label)


def test_a_few_labels_at_the_end_of_a_long_file(write):
    unlabelled = "".join(f"Text number {n},\n" for n in range(3000))
    examples = read_examples(write(f"{unlabelled}It is good,pos\nIt is bad,neg\n"))
    assert examples.labels == [None] * 3000 + ["pos", "neg"]


def test_an_odd_first_label_does_not_make_a_header(write):
    path = write("It was great.\tmaybe 1\nIt broke.\t0\nIt works.\t1\n", "a.tsv")
    assert read_examples(path).labels == ["maybe 1", "0", "1"]


def test_blank_texts_and_repeated_headers_are_skipped(write):
    examples = read_examples(write("text,label\nIt is ok,1\n ,0\ntext,label\nIt broke,0\n"))
    assert (examples.texts, examples.labels) == (["It is ok", "It broke"], ["1", "0"])


@pytest.mark.parametrize("choice", ["reply", "REPLY", "2"])
def test_two_text_columns_need_a_choice(write, choice):
    path = write("message,reply\nHow are you,Very well\nAny news,Not yet\n")
    with pytest.raises(ScrError, match=r"message, reply.*--text-column"):
        read_texts(path)
    assert read_texts(path, ReadOptions(choice)) == ["Very well", "Not yet"]


def test_two_label_columns_need_a_choice_but_not_for_texts(write):
    path = write("text,mood,shop\nIt is ok,up,A\nIt broke,down,A\nIt is good,up,B\n")
    with pytest.raises(ScrError, match=r"mood, shop.*--label-column"):
        read_examples(path)
    assert read_examples(path, ReadOptions(label_column="mood")).labels == ["up", "down", "up"]
    assert len(read_texts(path)) == 3


def test_free_text_is_no_label(write):
    path = write("text,label\n" + "".join(f"Text {n},Note number {n}\n" for n in range(30)))
    with pytest.raises(ScrError, match="'label' holds free text"):
        read_examples(path)
    assert len(read_texts(path)) == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [({"text_column": "body"}, "no column 'body'"), ({"label_column": "text"}, "cannot hold both")],
)
def test_wrong_options(write, options, message):
    with pytest.raises(ScrError, match=message):
        read_examples(write("text,label\nIt is ok,1\n"), ReadOptions(**options))


BAD = {
    "empty.csv": (b"", "no texts"),
    "empty.json": (b" \n", "no texts"),
    "header.csv": ("text,label\n", "no texts"),
    "numbers.csv": ("id,stars\n1,5\n2,4\n", "no column looks like text"),
    "labels.csv": ("text,label\n,pos\n,neg\n,pos\n", "no column looks like text"),
    "comma.csv": ("text,label\nIt is ok,1\nGood, really,1\n", "row 3 has 3 cells"),
    "unlabelled.csv": ("text,label\nIt is ok,1\nBad,0\nGood, really,\n", "row 4 has 3 cells"),
    "bare.csv": ("It is ok,1\nGood, really,1\nIt broke,0\n", "row 2 has 3 cells"),
    "late.txt": ("It came\n" * 1000 + "Good\t1\nBad\t0\nFine\t1\n", "row 1001 has 2 cells"),
    "quote.csv": ('text,label\n"a\nb",1\n"Good, really,1\nBad,0\n', "row 3 has 3 cells"),
    "open.csv": ('text,label\n"a\nb",1\n"Good\nreally,1\nBad,0\n', "line 4 has an unmatched"),
    "broken.jsonl": ('{"text": "a"}\n{"text": }\n', "line 2"),
    "splits.json": ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several lists"),
    "random.csv": (random.Random(0).randbytes(5000), "binary"),
    "packed.csv": (gzip.compress(b"text,label\n", mtime=0)[:-9], "cannot be read"),
    "cut.xlsx": (b"PK\x03\x04cut", "not a readable workbook"),
    "cut.parquet": (b"PAR1cut", "not a readable Parquet"),
    "long.csv": (f"text,label\n{'word ' * 300_000},1\n", "row 2 has a cell of over 100,000"),
    "long.txt": ("word " * 30_000, "row 1 has a cell of over 100,000"),
    "long.jsonl": (f'{{"text": "{"word " * 30_000}"}}', "row 1 has a cell of over 100,000"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused_by_name(write, name):
    content, message = BAD[name]
    with pytest.raises(ScrError, match=f"{name}: .*{message}"):
        read_examples(write(content, name))
