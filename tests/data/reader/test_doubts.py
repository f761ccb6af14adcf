"""Files that could be misread in silence: each is read right, or the reader asks."""

import csv
import gzip
import io
import json
import re
import tracemalloc
from collections import Counter

import openpyxl
import pytest
import xlwt

from scr_usb.data.reader import ReadOptions, read_examples
from scr_usb.errors import ScrError
from tests.data.reader.test_forms import workbook

THINGS = ["lamp", "desk", "oven", "bike", "sofa", "kite"]
MOODS = {"lovely": "positive", "awful": "negative", "grey": "neutral"}
ROWS = [
    (f"The {t} that came today is {word}", label) for t in THINGS for word, label in MOODS.items()
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_examples(tmp_path / name, ReadOptions(**options))

    return read


def pairs(examples):
    return list(zip(examples.texts, examples.labels, strict=True))


def lines(template, rows=ROWS, header=""):
    return header + "".join(
        template.format(n=n, text=t, label=y) + "\n" for n, (t, y) in enumerate(rows)
    )


@pytest.mark.parametrize("word", ["€5", "£3", "½", "naïve", "Ã©", "😂", "\x1b[0m€"])
def test_valid_utf_8_is_utf_8(read, word):
    assert read(f"text,label\nWorth {word} at most,a\nNo,b\n").texts[0] == f"Worth {word} at most"


def test_one_row_in_another_encoding_is_named(read):
    content = "text,label\nA nice café,a\nFine,a\n".encode() + "It didn’t work,b\n".encode("cp1252")
    with pytest.raises(ScrError, match=r"line 4 .*--encoding"):
        read(content)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Очень хороший товар", "cp1251"),
        ("売上高は前年を上回りました", "cp932"),
        ("非常好的产品", "gbk"),
        ("Obsługa była niemiła", "cp1250"),
        ("Plain words", "utf-16-le"),
    ],
)
def test_other_encodings_are_asked_for(read, text, encoding):
    content = f"text,label\n{text},a\n".encode(encoding)
    with pytest.raises(ScrError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding).texts == [text]


@pytest.mark.parametrize(
    ("template", "header"),
    [("{text},{label}", "text,label\n"), ("{label};{text}", ""), ("{n}\t{text}\t{label}", "")],
)
@pytest.mark.parametrize("last", [1, 7])
def test_stray_quotes_join_no_rows(read, template, header, last):
    rows = list(ROWS)
    rows[0], rows[last] = ('"Best one ever', "positive"), ('Too small at 12"', "negative")
    assert pairs(read(lines(template, rows, header))) == rows


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("start", ["I\n", "Dear Sam,\n", "Well, now\n", "For 1,000\n"])
def test_cells_of_several_lines_stay_whole_without_a_header(read, separator, start):
    rows, out = [(start + text, label) for text, label in ROWS], io.StringIO()
    csv.writer(out, delimiter=separator).writerows((n, *row) for n, row in enumerate(rows))
    assert pairs(read(out.getvalue())) == rows


@pytest.mark.parametrize("every", [2, 5])
def test_some_rows_may_have_further_cells(read, every):
    rows = [(text, label + f"\tnote{n}" * (n % every == 1)) for n, (text, label) in enumerate(ROWS)]
    assert pairs(read(lines("{n}\t{text}\t{label}", rows), "a.tsv")) == ROWS


@pytest.mark.parametrize(
    "template", ["{text}@{label}", "{text}|||{label}", "{label}::{text}", "__label__{label} {text}"]
)
def test_labels_behind_other_marks(read, template):
    rows = [*ROWS, ("Write to me@home or call", "neutral")]
    assert pairs(read(lines(template, rows), "a.txt")) == rows


def test_a_mark_that_prose_has_too_is_a_question(read):
    with pytest.raises(ScrError, match="--separator"):
        read(lines("{text} #{label}"), "a.txt")
    assert pairs(read(lines("{text} #{label}"), "a.txt", separator=" #")) == ROWS
    assert read(lines("{text} #{label}"), "a.txt", separator="none").label_column is None


def test_dates_are_no_texts(read):
    assert pairs(read(lines("{label},Tue Jun 02 10:{n:02}:00 UTC 2020,NO_QUERY,{text}"))) == ROWS


def test_the_exports_of_annotation_tools(read):
    rows = [*ROWS, ("Nobody has seen this", None)]
    doccano = [{"id": n, "text": t, "label": [y] * bool(y)} for n, (t, y) in enumerate(rows)]
    assert pairs(read("\n".join(map(json.dumps, doccano)), "a.jsonl")) == rows
    tasks = [
        {
            "annotations": [{"result": [{"value": {"choices": [label]}}]}] * bool(label),
            "data": {"review": text},
            "total_annotations": int(bool(label)),
        }
        for text, label in rows
    ]
    assert pairs(read(json.dumps(tasks), "a.json")) == rows
    doccano[2]["label"] = ["positive", "negative"]
    with pytest.raises(ScrError, match="row 3 has several labels"):
        read(json.dumps(doccano), "a.json")


def test_two_sheets_are_a_question_whatever_their_headers(tmp_path):
    sheets = {"Old": [("Review", "Label"), *ROWS[:4]], "New": [("Said", "Label"), *ROWS]}
    path = workbook(tmp_path / "a.xlsx", **sheets)
    with pytest.raises(ScrError, match=r"Old \(5 rows\), New \(19 rows\).*--sheet"):
        read_examples(path, ReadOptions(usual_text_column="Review"))
    chosen = read_examples(path, ReadOptions(sheet="new"))
    assert pairs(chosen) == ROWS
    assert "sheet: New" in chosen.source.account(0)


def test_merged_cells_and_a_far_one(tmp_path):
    rows = sorted(ROWS, key=lambda row: row[1])
    book = openpyxl.load_workbook(
        path := workbook(tmp_path / "a.xlsx", S=[("text", "label"), *rows])
    )
    for first in (2, 8, 14):
        book["S"].merge_cells(f"B{first}:B{first + 5}")
    book["S"]["XFD1048576"] = "stray"
    book.save(path)
    tracemalloc.start()
    examples = read_examples(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pairs(examples) == rows
    assert examples.source.skipped["without a text"] == 1
    assert peak < 20e6


def test_xls_and_gzip(read, tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("S")
    for number, row in enumerate([("text", "label"), *ROWS]):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(tmp_path / "a.xls")
    assert pairs(read_examples(tmp_path / "a.xls")) == ROWS
    packed = gzip.compress(lines("{text},{label}", header="text,label\n").encode())
    assert pairs(read(packed, "a.csv.gz")) == ROWS


def test_sparse_columns_are_refused_before_they_are_filled_in(read):
    content = json.dumps({f"k{n}": {str(n): "a b"} for n in range(5000)})
    tracemalloc.start()
    with pytest.raises(ScrError, match="1,000 different keys"):
        read(content, "a.json")
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("header", "template", "question"),
    [
        (
            "What did you think?,Mood,Comments",
            "{text},{label},Thanks for your visit no {n}",
            "text",
        ),
        ("Opinion,Mood,Reply", "{text},{label},We thank you for your kind words.", None),
        ("Review,Rating,Class", "{text},{label},Economy{n:.0e}", "label"),
    ],
)
def test_a_familiar_name_settles_nothing(read, header, template, question):
    content = re.sub(r"\de\+", "", lines(template, header=header + "\n"))
    with pytest.raises(ScrError, match=f"several columns.*--{question or 'text'}-column"):
        read(content)
    assert pairs(read(content, text_column="1", label_column="2")) == ROWS


def test_a_header_of_unfamiliar_names(read):
    assert read(lines("A-{n},{text}", header="Ticket,Sachverhalt\n")).text_column == "Sachverhalt"
    alone = lines("{text}", header="Sachverhalt\n")
    with pytest.raises(ScrError, match="--header yes or --header no"):
        read(alone)
    assert [len(read(alone, header=answer).texts) for answer in (True, False)] == [18, 19]


def with_labels(*labels):
    return lines("{text},{label}", [*ROWS, *(("One more text", y) for y in labels)], "text,label\n")


@pytest.mark.parametrize("marker", ["unlabeled", "Not labelled", "?", "-", "unsup", "TBD", "[]"])
def test_plain_markers_are_no_class(read, marker):
    examples = read(with_labels(marker, marker))
    assert examples.labels[-3:] == ["neutral", None, None]
    assert f"'{marker}' in 2 rows" in examples.source.account(0)


@pytest.mark.parametrize("odd", [["postive"] * 2, ["neg"], ["unknown"] * 9, ["None"] * 30])
def test_doubtful_labels_are_a_question(read, odd):
    with pytest.raises(ScrError, match=f"is '{odd[0]}' a class.*--classes"):
        read(with_labels(*odd))
    for classes in (tuple(MOODS.values()), (*MOODS.values(), odd[0])):
        counts = Counter(read(with_labels(*odd), classes=classes).labels)
        assert counts[None] == len(odd) * (len(classes) == 3)


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("+", "-"), ("relevant", "irrelevant")])
def test_like_labels_that_are_two_classes(read, pair):
    assert read(with_labels(*[pair[0]] * 9, pair[1])).labels[-2:] == list(pair)


@pytest.mark.parametrize("option", ["sheet", "text_column", "classes"])
def test_an_option_that_fits_nothing_is_refused(read, option):
    with pytest.raises(ScrError, match=f"--{option.replace('_', '-')}"):
        read(with_labels(), **{option: "absent"})


def as_csv(rows, separator=","):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "text", ["Hi,\nIt broke,\nPlease help,\nThanks,\nAnna", "Tea,cake\nBread,jam", "A,1\nB,0\nC,1"]
)
def test_a_quoted_letter_is_one_text(read, text):
    rows = [
        (text, "1"),
        ("Well, it works", "0"),
        *((t, str(n % 2)) for n, (t, _) in enumerate(ROWS)),
    ]
    assert pairs(read(as_csv([("text", "label"), *rows]))) == rows


@pytest.mark.parametrize(
    ("separator", "text"), [(",", "It cost 1,0\nso no"), ("\t", "A\tb\nand c")]
)
def test_lines_that_may_be_rows_are_a_question(read, separator, text):
    rows = [(text, "1"), *((t, str(n % 2)) for n, (t, _) in enumerate(ROWS))]
    content = as_csv([("text", "label"), *rows], separator)
    with pytest.raises(ScrError, match=r"lines 2 to 3 one row.*--quotes enclose"):
        read(content)
    assert pairs(read(content, quotes="enclose")) == rows
    assert len(read(content, quotes="text", classes=("0", "1")).texts) == len(rows) + 1


def test_stray_quotes_in_a_single_column_are_a_question(read):
    texts = ['"Best one ever', *(text for text, _ in ROWS), 'Too small at 12"']
    content = "\n".join(["text", *texts])
    with pytest.raises(ScrError, match="--quotes text"):
        read(content)
    assert read(content, quotes="text").texts == texts


def test_a_column_is_ours_only_beside_a_prediction(read):
    assert pairs(read(lines("{text},{label}", header="p_text,p_mood\n"))) == ROWS


@pytest.mark.parametrize(
    "header", ["Timestamp,1. How was your last order from us", "Timestamp,Anything else to add?"]
)
def test_a_surveys_questions_are_its_header(read, header):
    assert len(read(lines("2024-03-01 10:{n:02},{text}", header=header + "\n")).texts) == len(ROWS)


def test_years_may_name_columns(read):
    assert len(read(lines("{text},{n},{n}", header="Review,2023,2024\n")).texts) == len(ROWS)


@pytest.mark.parametrize(
    "first", ["Not good,mixed", "Any other remarks that you would share,Overall"]
)
def test_a_first_row_of_its_own_class_is_a_question(read, first):
    content = lines("{text},{label}", header=first + "\n")
    with pytest.raises(ScrError, match="--header yes or --header no"):
        read(content)
    assert [len(read(content, header=answer).texts) for answer in (True, False)] == [18, 19]


def test_the_further_header_rows_of_qualtrics(read):
    header = 'ResponseId,Q1\nResponse ID,How was it?\n"{""ImportId"":""_recordId""}",x\n'
    assert read(lines("R_{n},{text}", header=header)).texts == [text for text, _ in ROWS]


def test_partly_labelled_lines(read):
    rows = [*ROWS[:9], *((text + " too", None) for text, _ in ROWS)]
    tagged = "".join(f"__label__{y} {t}\n" if y else f"{t}\n" for t, y in rows)
    assert pairs(read(tagged, "a.txt")) == rows
    with pytest.raises(ScrError, match="several labels"):
        read(tagged + "__label__a __label__b Both of them\n", "a.txt")
    for template in ("{0}@{1}\n", "{1}@{0}\n"):
        marked = "".join(template.format(t, y) if y else f"{t}\n" for t, y in rows)
        with pytest.raises(ScrError, match="--separator"):
            read(marked, "a.txt")
        assert pairs(read(marked, "a.txt", separator="@")) == rows


def test_markers_that_are_classes_in_some_files(read):
    assert read(with_labels("++", "--")).labels[-1] == "--"
    for labels, message in [
        (("EU", "NA"), "is 'NA' a class"),
        (("todo", "done"), "is 'todo' a class"),
        (("\"['a', 'b']\"",), "several labels"),
    ]:
        with pytest.raises(ScrError, match=message):
            read(with_labels(*labels))


def test_runs_of_symbols_in_windows_1252(read):
    text = "¡¡¡¡Qué caro!!!! £££££"
    assert read(f"text,label\n{text},a\n".encode("cp1252")).texts == [text]
