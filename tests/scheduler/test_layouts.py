"""The shapes in which benchmark files give their questions, options and gold answers."""

import json
from pathlib import Path

import pytest

from cobeam.reasoning.errors import InputError
from tests.scheduler.test_input_files import read, workbook

RED_BLUE = ("red", "blue")
USER = {"role": "user", "content": "Q?"}


def read_one(row, **layout):
    (problem,) = read("p.jsonl", json.dumps(row), **layout)
    return problem.stem, problem.gold, tuple(problem.choices)


def test_every_public_layout_is_read_right(cobeam, data):
    for name, expected in json.loads((data / "layouts/expected.json").read_text()).items():
        preview = ["datasets", "preview", data / "layouts" / name]
        if name in ("mgsm.tsv", "mmlu-no-header.csv"):
            assert "--no-header" in cobeam.error(*preview)
            preview.append("--no-header")
        for problem, due in zip(cobeam.rows(*preview), expected, strict=True):
            assert due["question_has"] in problem["question"], name
            assert problem["gold"].removesuffix(".0") == due["gold"], name
            assert len(problem["choices"] or ()) == due["choices"], name


@pytest.mark.parametrize(
    ("row", "question"),
    [
        ({"Body": "Facts.", "Question": "Q?"}, "Facts.\nQ?"),
        ({"story": "Facts.", "question": "Facts. Q?"}, "Facts. Q?"),
        ({"premises": ["One.", "Two."], "question": "Q?"}, "One.\nTwo.\nQ?"),
        ({"instruction": "Add.", "input": "2 and 3"}, "Add.\n2 and 3"),
        ({"instruction": "Q?", "input": "", "context": "Facts."}, "Facts.\nQ?"),
        ({"sQuestion": " Q? "}, "Q?"),
        ({"question_text": "Q?", "question_type": "sum"}, "Q?"),
        ({"question": "Q?", "query": "Answer this: Q?"}, "Q?"),
        ({"question": {"stem": "Q?", "concept": "sums"}}, "Q?"),
        ({"doc": {"passage": "Facts.", "question": "Q?"}, "meta": {"context": "x"}}, "Facts.\nQ?"),
        (
            {"prompt": [{"role": "system", "content": "Be brief."}, USER]},
            "Be brief.\nQ?",
        ),
        ({"messages": [USER, {"role": "assistant", "content": "Let me see."}]}, "Q?"),
        ({"messages": [{"role": "user", "content": [{"type": "text", "text": "Q?"}]}]}, "Q?"),
        ({"conversations": [{"from": "human", "value": "Q?"}]}, "Q?"),
        ({"prompt": str([USER])}, "Q?"),
    ],
)
def test_questions(row, question):
    assert read_one(row | {"answer": 5}) == (question, "5", ())


@pytest.mark.parametrize(
    ("row", "gold"),
    [
        ({"expected_answer": "5", "solution": r"\boxed{6}"}, "5"),
        ({"groundTruth": 5}, "5"),
        (
            {"reward_model": {"ground_truth": "1000"}, "extra_info": {"answer": "#### 1,000"}},
            "1000",
        ),
        ({"answer": {"value": "Oslo", "aliases": ["Christiania"]}}, "Oslo"),
        ({"answers": {"text": ["Oslo", "Oslo"], "answer_start": [1, 1]}}, "Oslo"),
        ({"final_answer": ["$x$, $2x$"]}, "x, 2x"),
        ({"answer": "['5']"}, "5"),
        ({"answer": "[1, 2]"}, "[1, 2]"),
        ({"answer": "9 (red apples)"}, "9"),
        ({"answer": "3 (x-y)"}, "3 (x-y)"),
        ({"answer": "45 000"}, "45000"),
        ({"solution": r"So it is $\boxed{2\pi}$."}, r"2\pi"),
        ({"solution": "Add 2 and 3."}, None),
        ({"lSolutions": [5.0]}, "5.0"),
        ({"label": "5"}, "5"),
        ({"label": "easy"}, None),
        ({"correct": True, "output": "5"}, None),
        ({"instruction": "Q?", "output": "2 + 3\n#### 5"}, "5"),
        ({"prompt": [USER, {"role": "assistant", "content": r"\boxed{5}"}]}, "5"),
    ],
)
def test_gold_answers(row, gold):
    assert read_one({"question": "Q?"} | row)[1] == gold


def test_a_label_or_solution_is_no_gold_in_a_file_that_has_answers():
    rows = [{"answer": "", "label": "3", "solution": r"\boxed{4}"}, {"answer": "5", "label": "1"}]
    problems = read("p.json", json.dumps([{"question": "Q?"} | row for row in rows]))
    assert [problem.gold for problem in problems] == [None, "5"]


@pytest.mark.parametrize(
    "row",
    [
        {"options": ["A)red", "B)blue"], "correct": "B"},
        {"options": ["(A)red", "(B)blue"], "label": ["B"], "answer": None},
        {"options": "A) red B) blue", "answer": "B"},
        {"options": "a ) red , b ) blue", "correct": "b"},
        {"options": {"A": "red", "B": "blue"}, "answer": "blue", "answer_idx": "B"},
        {"choices": {"text": ["red", "blue"], "label": ["1", "2"]}, "answerKey": "2"},
        {"choices": [{"label": "y", "text": "red"}, {"label": "x", "text": "blue"}], "gold": "x"},
        {"choices": [{"text": "red", "correct": False}, {"text": "blue", "correct": True}]},
        {"choice0": "red", "choice1": "blue", "answer": 1},
        {"option1": "red", "option2": "blue", "option3": "", "answer": "2"},
        {"answerA": "red", "answerB": "blue", "label": 2},
        {"opa": "red", "opb": "blue", "cop": 2},
        {"target_scores": {"red": 0, "blue": 1}},
        {"target_scores": {"red": 0.0, "blue": 1.0}, "target": "blue"},
        {"question": {"stem": "Q?", "choices": list(RED_BLUE)}, "answerKey": "B"},
        {"question": "Q? (A) red (B) blue", "answer": "B"},
        {"question": "Q?\nAnswer Choices: (A) red (B) blue", "answer": "(B)"},
        {"question": "Q? A. red, B. blue", "answer": "blue"},
        {"question": "Q?\nA. red\nB. blue\nAnswer:", "label": "B"},
    ],
)
def test_options(row):
    assert read_one({"question": "Q?"} | row) == ("Q?", "B", RED_BLUE)


def test_options_keep_their_spelling_and_several_can_be_right():
    scores = {"New-York": 1, "new york": 0, "Oslo": 1}
    assert read_one({"input": "Q?", "target_scores": scores}) == ("Q?", "AC", tuple(scores))
    assert read_one({"input": "Q?", "choices": list(scores), "label": ["C", "A"]})[1] == "AC"


@pytest.mark.parametrize(
    "wrong", [{"distractor1": "x", "distractor2": "y"}, {"incorrect_answers": ["x", "y"]}]
)
def test_a_right_answer_and_wrong_ones_are_shuffled_into_options(wrong):
    found = [read_one({"question": f"Q{n}?", "correct_answer": "z"} | wrong) for n in range(12)]
    assert {gold for _, gold, _ in found} == set("ABC")
    assert all(options["ABC".index(gold)] == "z" for _, gold, options in found)


def test_options_that_are_marked_in_a_list_are_shuffled_too():
    lists = ({"choices": [f"z{n}", "x", "y"], "labels": [1, 0, 0]} for n in range(12))
    found = [read_one({"question": "Q?", "mc1_targets": each}) for each in lists]
    assert len({gold for _, gold, _ in found}) > 1
    assert all(options["ABC".index(gold)][0] == "z" for _, gold, options in found)


def test_the_parts_of_a_question_are_no_options():
    question = "Find (a) the sum and (b) the product. Give the larger."
    assert read_one({"question": question, "answer": "12"}) == (question, "12", ())


@pytest.mark.parametrize(
    ("document", "ids"),
    [
        ({"Q-1": {"question": "Q?", "answer": 5}}, ["Q-1"]),
        ({"name": "set", "tags": [{"x": 1}], "test": [{"question": "Q?", "answer": 5}]}, ["0"]),
        ({"question": {"0": "Q?", "1": "Q?"}, "answer": {"0": 5, "1": 5}}, ["0", "1"]),
        ({"question": ["Q?", "Q?"], "answer": [5, 5]}, ["0", "1"]),
        ({"messages": [USER], "answer": [5]}, ["0"]),
    ],
)
def test_json_documents(document, ids):
    found = [(p.problem_id, p.question, p.gold) for p in read("p.json", json.dumps(document))]
    assert found == [(each, "Q?", "5") for each in ids]


def test_a_document_that_is_logged_for_two_filters_is_one_problem():
    rows = [
        {"doc_id": n, "doc": {"question": f"Q{n}?"}, "target": n, "filter": name}
        for name in ("strict", "flexible")
        for n in (7, 8)
    ]
    assert [p.problem_id for p in read("p.json", json.dumps(rows))] == ["7", "8"]


def test_flags_take_dotted_paths_and_several_columns():
    row = {"Task": {"turns": [{"text": "Q?"}]}, "a.b": ["x", "blue"], "one": "red", "two": "blue"}
    flags = {"question_column": "task.turns.0.text", "choices_column": "one, two"}
    assert read_one(row | {"key": {"Right": "B"}}, **flags, answer_column="key.right") == (
        "Q?",
        "B",
        RED_BLUE,
    )
    assert read_one({"question": "Q?", "a.b": "5"}, answer_column="a.b")[1] == "5"
    with pytest.raises(InputError, match=r"no column 'key\.left'"):
        read_one(row | {"key": {"Right": "B"}}, **flags, answer_column="key.left")


def test_a_table_without_a_header():
    table = "Why, then?\tred\tblue\tB\nWhat is typed?\tinput\toutput\tA\n"
    with pytest.raises(InputError, match="--no-header"):
        read("p.tsv", table)
    workbook(*(line.split("\t") for line in table.splitlines()))
    for problems in (
        read("p.tsv", table, no_header=True),
        read("p.xlsx", None, no_header=True, sheet="Sheet"),
    ):
        assert [(p.stem, p.gold) for p in problems] == [
            ("Why, then?", "B"),
            ("What is typed?", "A"),
        ]
    (problem,) = read("p.csv", "x7,Q?,5\n", no_header=True, question_column="2", answer_column="3")
    assert (problem.question, problem.gold) == ("Q?", "5")
    with pytest.raises(InputError, match="--question-column 2"):
        read("p.csv", "x7,Q?,5\n", no_header=True)
    with pytest.raises(InputError, match="line 1 is a title"):
        read("p.csv", "Spring set,\nQ?,5\n", no_header=True)
    with pytest.raises(InputError, match="looks like a header"):
        read("p.csv", "question,answer\nQ?,5\n", no_header=True)


def test_decimal_commas_are_read_where_they_can_only_be_numbers():
    table = "question;answer\nA;3,5\nB;1.234,75\nC;7\n"
    assert [p.gold for p in read("p.csv", table)] == ["3.5", "1234.75", "7"]
    assert read_one({"question": "Q?", "answer": "3,5"}, kind="number")[1] == "3.5"
    assert read("p.csv", table + "D;x^2\n")[0].gold == "3,5"
    for doubtful in ("3,500", "3.500"):
        with pytest.raises(InputError, match=f"line 5: the answer '{doubtful}' could have thou"):
            read("p.csv", f"{table}D;{doubtful}\n")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *(
            ("p.csv", f"question,answer\nQ?,{error}\n", "line 2: 'answer' is the spreadsheet error")
            for error in ("#DIV/0!", "#NAME?", "#N/A", "#WERT!", "########", "Err:502")
        ),
        ("p.csv", "question,answer\n#REF!,5\n", "'question' is the spreadsheet error"),
        ("p.csv", "question,answer\nA,5\nB,?\n", "line 3: .* looks like a missing value"),
        ("p.csv", "question,answer\nA,5\nB,about 6\n", "line 3: .* a number with a word"),
        ("p.csv", 'question,answer\nA,"2,3"\nB,"1,4"\n', "decimal comma, or a list"),
        ("p.jsonl", '{"question": "A", "answers": ["x", "y"]}', r"--answer-column answers\.0"),
        (
            "p.jsonl",
            '{"question": "A", "answer": {"number": 1}}',
            r"--answer-column answer\.number",
        ),
        ("p.jsonl", '{"question": "A", "label": 1, "solution": 2}', "'label' and 'solution' could"),
        ("p.jsonl", '{"a": {"problem": "A"}, "b": {"question": "B"}}', "'a.problem' and 'b.quest"),
        (
            "p.jsonl",
            json.dumps({"messages": [{"role": "tool", "content": "4"}, USER]}),
            "a 'tool' turn",
        ),
        (
            "p.json",
            json.dumps({"train": [{"input": "A"}], "test": [{"input": "B"}]}),
            "'train' and",
        ),
        (
            "p.jsonl",
            json.dumps({"messages": [{"role": "user", "content": [{"image": "a.png"}]}]}),
            "other than text",
        ),
    ],
)
def test_what_could_be_misread_is_refused(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_preview_and_run_name_the_columns_that_were_used_and_left_out(cobeam, server):
    Path("p.jsonl").write_text('{"Body": "B", "Question": "Q?", "key": {"gt": 5}, "Type": "sum"}')
    line = "Columns: question from Question; answer from key.gt; context from Body; left out: Type"
    assert line in cobeam("datasets", "preview", "p.jsonl").stderr
    assert line in cobeam("run", "p.jsonl", "--method=greedy", server.models[0]).stderr
