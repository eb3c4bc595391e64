"""Users' own files."""

import datetime
import gzip
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from openpyxl import Workbook

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import Prompt, load_template
from cobeam.scheduler.datasets import files, read_dataset
from cobeam.scheduler.datasets.layout import Layout
from cobeam.storage.problems import Problem

ROWS = [
    {"id": "007", "question": 'Café, "two"\nlines?', "answer": "007"},
    {"id": "b", "question": "Half; or more?", "answer": "3/4"},
    {"id": "c", "question": "Open?", "answer": None},
]
EXPECTED = [Problem(row["id"], row["question"], row["answer"], "number") for row in ROWS]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CSV = 'id,question,answer\n007,"Café, ""two""\nlines?",007\nb,"Half; or more?",3/4\nc,Open?,\n'


def with_separator(separator):
    return CSV.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


def read(name, content, **layout):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(name, layout=Layout(**layout)).problems


def read_rows(rows, **layout):
    return read("p.json", json.dumps([{"question": "Q?"} | row for row in rows]), **layout)


def workbook(*rows, **formats):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    book.create_sheet("Notes").append(["Made in spring"])
    book.save("p.xlsx")
    return book


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jsonl", JSONL),
        ("p.jsonl", "\ufeff" + JSONL.replace("}\n", "} \r\n\r\n").rstrip()),
        ("p.jsonl", JSONL.replace('"question": "', '"Problem ": " ').replace("answer", "GOLD")),
        ("p.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)),
        ("p.json", JSONL),
        ("p.json", json.dumps(ROWS, indent=2)),
        ("p.json", json.dumps({"version": 1, "data": ROWS})),
        ("p.csv", CSV),
        ("P.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("p.csv", CSV.replace("\n", "\r")),
        ("p.csv", "sep=;\n" + with_separator(";")),
        ("p.csv", with_separator(", ")),
        ("p.csv", "Problem,,\nSpring set, draft\n,,\n" + CSV.replace("\nb", "\n\n,,\nb") + ",,\n"),
        ("p.csv", CSV.replace("id,question,answer", " ID ,Input,Target ,,")),
        ("p.csv", CSV.replace("\nc", "\nid,question,answer\nc")),
        ("p.csv", CSV + ",Total,7.75\n"),
        ("p.tsv", with_separator("\t")),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, content):
    assert read(name, content) == EXPECTED


def test_parquet_and_hub_datasets(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    Path("repo").mkdir()
    for split, rows in {"train": ROWS[:1], "test": ROWS}.items():
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), f"repo/{split}.parquet")
    assert read("repo/test.parquet", None) == read("hf:./repo", None) == EXPECTED
    assert read("hf:./repo", None, split="train") == EXPECTED[:1]
    with pytest.raises(InputError, match="--config"):
        read("hf:./repo", None, config="main")


def test_a_workbook_is_read_as_it_is_shown():
    first, second = ([7, ROWS[0]["question"], 7], ["b", "Half; or more?", 0.75])
    rows = [["Spring set"], [], ["ID", "Question", "Answer"], first, second, [], ["c", "Open?"]]
    workbook(*rows, A4="000", C4="000", C5="# ?/?")
    assert read("p.xlsx", None) == EXPECTED


@pytest.mark.parametrize(
    ("value", "cause"),
    [(datetime.date(2020, 3, 4), "date or time"), ("=1+1", "no stored value"), ("#REF!", "error")],
)
def test_a_cell_that_excel_has_changed_is_refused(value, cause):
    workbook(["question", "answer"], ["Q?", value])
    with pytest.raises(InputError, match=f"row 2: 'answer' is .*{cause}"):
        read("p.xlsx", None)


def test_two_sheets_of_problems_need_a_choice():
    book = workbook(["question"], ["First?"])
    book.copy_worksheet(book.active)["A2"] = "Second?"
    book.save("p.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        read("p.xlsx", None)
    assert read("p.xlsx", None, sheet="Sheet Copy")[0].question == "Second?"


@pytest.mark.parametrize(
    ("golds", "kinds", "settled"),
    [
        (["2 + 5\n#### 1,007", "$8.50", None], ["number"] * 3, ["1,007", "$8.50", None]),
        (["4", r"So $\boxed{2\pi}$.", "$x^2$"], ["math"] * 3, ["4", r"2\pi", "x^2"]),
        ([True, "No", None], ["boolean"] * 3, ["yes", "no", None]),
        (["Oslo", "03/15/2011", "4"], ["text", "text", "number"], ["Oslo", "03/15/2011", "4"]),
    ],
)
def test_the_kind_is_inferred_from_the_gold_answers(golds, kinds, settled):
    problems = read_rows([{"answer": gold} for gold in golds])
    assert ([p.kind for p in problems], [p.gold for p in problems]) == (kinds, settled)


@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["red", "blue"], "answer": "B"},
        {"options": ["A) red", "B) blue"], "answer": "Blue"},
        {"options": '["red", "blue"]', "answer": "(b)"},
        {"options": "['red', 'blue']", "answer": "B) blue"},
        {"options": "red | blue", "answer": 2},
        {"choices": {"text": ["red", "blue"], "label": ["A", "B"]}, "answerKey": "B"},
        {"A": "red", "B": "blue", "C": "", "answer": "B"},
        {"question": "Q?\nOptions:\n(A) red\n(B) blue", "target": "(B)"},
    ],
)
def test_options_come_in_many_shapes(row):
    question = "Facts.\nQ?\nOptions:\n(A) red\n(B) blue"
    expected = Problem("0", question, "B", "choice", ("red", "blue"))
    assert read_rows([row | {"context": "Facts."}]) == [expected]


def test_flags_settle_what_is_unusual_or_ambiguous(cobeam):
    Path("p.csv").write_text("Frage,prompt,answer,Lösung,Wahl\nWhich?,x,y,1,red|blue\n")
    flags = ["--question-column=frage", "--answer-column=LÖSUNG", "--choices-column=Wahl"]
    assert "--choice-answers index0 or index1" in cobeam.error(
        "datasets", "preview", "p.csv", *flags
    )
    assert cobeam.rows("datasets", "preview", "p.csv", *flags, "--choice-answers=index0") == [
        {
            "problem_id": "0",
            "question": "Which?",
            "choices": ["red", "blue"],
            "gold": "B",
            "kind": "choice",
        }
    ]
    assert "no column 'nope'" in cobeam.error("datasets", "preview", "p.csv", "--id-column=nope")
    assert read_rows([{"answer": "007"}], kind="text")[0].kind == "text"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.jsonl", "\n", "has no problems"),
        ("p.jsonl", JSONL + '{"question": "C', "line 4: not valid JSON"),
        ("p.jsonl", '[\n{"question": "A"}]', "must be named .json"),
        ("p.jsonl", '{"text": "A"}', r"line 1: no question among its columns \(text\)"),
        ("p.jsonl", '{"question": ["A"]}', "line 1: 'question' must be text"),
        ("p.jsonl", '{"question": "A\\u0000"}', r"line 1: 'question' holds U\+0000"),
        ("p.jsonl", '{"question": "A", "Question": "B"}', "'question' is there twice"),
        ("p.jsonl", '{"question": "A", "prompt": "B"}', "--question-column"),
        ("p.jsonl", JSONL + JSONL, "line 4: the id '007' is used twice; it is also at line 1"),
        ("p.jsonl", '{"question": "A", "choices": ["x", "y"], "answer": "C"}', "names none"),
        ("p.jsonl", '{"question": "A", "x": ' + "[" * 101 + "]" * 101 + "}", "more than 100 deep"),
        pytest.param("p.json", "[" * 100_000, "more than 100 deep", id="deep"),
        pytest.param("p.csv", "question\n" + "x" * 2_000_001, "line 2: field larger", id="long"),
        ("p.json", '[{"question": "A"},\n 5]', "item 2: expected a JSON object"),
        ("p.csv", CSV.encode("cp1252"), "line 2: not UTF-8"),
        ("p.csv", CSV.encode("utf-16"), "line 1: not UTF-8"),
        ("p.csv", CSV + "d,One, two?,3\n", "line 6: 4 cells under a header of 3"),
        ("p.csv", CSV + "Total\n", "line 6: 1 cells under a header of 3"),
        ("p.csv", CSV + 'd,"Cut off', "line 6: a quote is out of place"),
        ("p.csv", CSV + "d,,3\n", "line 6: the question is blank"),
        ("p.csv", "question;answer\nA;2\nB;3,5\n", "line 3: the answer '3,5' may be a number"),
        ("p.csv", "question,answer\nA,NaN\n", "looks like a missing value"),
        ("p.csv", "Frage,Antwort\nA,2\n", "begins: Frage, Antwort.*--question-column"),
        ("p.xlsx", CSV, "cannot read p.xlsx"),
        ("p.parquet", CSV, "cannot read p.parquet"),
        ("p.xls", CSV, "cannot tell the format"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_line_and_cause(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_a_file_beyond_the_limits_is_refused(monkeypatch):
    with Path("huge.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(InputError, match="more than 2 GiB"):
        read("huge.csv", None)
    monkeypatch.setattr(files, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        read("p.csv", CSV)


def test_problems_without_a_gold_answer_run_and_are_ungraded(cobeam, tiny_models):
    Path("p.csv").write_text("question\nWhy?\n")
    cobeam("run", "p.csv", "--method=greedy", "--model", tiny_models[0], "--set=max_tokens=2")
    assert cobeam.sql("SELECT verdict FROM v_results") == [{"verdict": "ungraded"}]


def test_a_users_prompt_keeps_its_braces_and_names_its_own_question_marker():
    Path("mine.txt").write_bytes("\ufeffUse \\boxed{}.\r\nQ: {question}\r\nA:\r\n\r\n".encode())
    prompt = Prompt(load_template("mine.txt"))
    assert prompt.render("{x}?") == "Use \\boxed{}.\nQ: {x}?\nA:\n"
    assert prompt.question_marker == "Q:"
