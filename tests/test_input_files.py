import hashlib
from pathlib import Path

import pytest

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompt import Prompt, load_template
from cobeam.scheduler.datasets import read_dataset
from cobeam.storage.runs import Problem

CLEAN = '{"question": "Café?", "answer": "2 + 5\\n#### 1,007"}\n{"question": "B?"}\n'


def read(content):
    Path("p.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset("gsm8k", Path("p.jsonl"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("}\n", "}\r\n"),
        CLEAN.replace("}\n", "} \n\n"),
        CLEAN.rstrip(),
        CLEAN.replace('"question": "', '"Question ": " '),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    dataset = read(content)
    assert dataset.problems == [
        Problem("0", "Café?", "1,007", "number"),
        Problem("1", "B?", None, "number"),
    ]
    assert dataset.file_hash == hashlib.sha256(content.encode()).hexdigest()


def test_numbers_keep_their_spelling():
    (problem,) = read('{"id": 0, "question": "Q", "answer": 12345678901234567.10}').problems
    assert (problem.problem_id, problem.gold) == ("0", "12345678901234567.10")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "has no problems"),
        (CLEAN + '{"question": "C', "line 3: expected one JSON object a line"),
        ('[{"question": "A"}]', "line 1: expected one JSON object a line"),
        ('{"text": "A"}', "line 1: no 'question'.*text"),
        ('{"question": ["A"]}', "line 1: 'question' must be text"),
        ('{"question": "A\\u0000"}', r"line 1: 'question' holds U\+0000"),
        ('{"id": 1, "question": "A"}\n{"id": "1", "question": "B"}', "line 2: the id '1'"),
        (CLEAN.encode("cp1252"), "line 1: not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_users_prompt_keeps_its_braces_and_names_its_own_question_marker():
    Path("mine.txt").write_bytes("\ufeffUse \\boxed{}.\r\nQ: {question}\r\nA:\r\n\r\n".encode())
    prompt = Prompt(load_template("mine.txt"))
    assert prompt.render("{x}?") == "Use \\boxed{}.\nQ: {x}?\nA:\n"
    assert prompt.question_marker == "Q:"
