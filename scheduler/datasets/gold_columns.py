"""Finds a row's gold answer: under a name that says so, or in a column whose content does."""

import re
from collections.abc import Mapping, Sequence

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.answers.formulas import is_formula
from cobeam.reasoning.answers.numbers import bare_number, same_number
from cobeam.reasoning.answers.words import BOOLEANS
from cobeam.scheduler.datasets.columns import (
    Cell,
    Columns,
    cell_text,
    member,
    objects_in,
    only_one,
    parsed,
)
from cobeam.scheduler.datasets.files.records import Record, fold

# Such names also have other uses, so they count only in a file that has no other gold answers.
_NAMES_OF_AN_OPTION = ("label", "correct", "answer_index", "answer_idx", "correct_index", "cop")
_NAMES_OF_A_SOLUTION = ("label", "solution", "solutions", "reference_solution")
_LONGEST_VALUE = 100
_WORDS_BETWEEN_BARS = re.compile(r"[\w .,'-]++(?:\|[\w .,'-]++)++")  # Unlike 2|x| + 1.


def named_gold(record: Record, columns: Columns, *, has_options: bool) -> str | None:
    """Read the gold answer in a column with a name for one, which may be one level down."""
    cells = columns.find(record, "answer") or columns.find(record, "answer", objects_in(record))
    golds = {cell.path: gold_in(record, cell, has_options=has_options) for cell in cells}
    columns.use("answer", golds)
    return agreed_gold(record, golds)


def accepted_answers(record: Record, columns: Columns) -> list[str]:
    """Read answers of which any one is right: a list, or a text with a bar between them."""
    answers: list[str] = []
    for cell in columns.find(record, "accepted", objects_in(record)):
        columns.use("accepted", [cell.path])
        if isinstance(listed := parsed(cell.value), list):
            answers += _texts(record, Cell(cell.path, listed))
            continue
        for text in _texts(record, cell):
            answers += text.split("|" if _WORDS_BETWEEN_BARS.fullmatch(text) else " | ")
    return list(dict.fromkeys(filter(None, (final_part(each.strip()) for each in answers))))


def possible_golds(
    record: Record, columns: Columns, reply: Cell | None, *, has_options: bool
) -> dict[str, str | None]:
    """Read labels and worked solutions, by their column, as far as they plainly give an answer."""
    if "answer" in columns.layout.named:
        return {}
    if has_options and (cells := columns.named_like(record, _NAMES_OF_AN_OPTION)):
        # In a log, `correct` says whether some model was.
        cells = [
            c for c in cells if fold(c.path) != "correct" or str(c.value).lower() not in BOOLEANS
        ]
        return {cell.path: gold_in(record, cell, has_options=True) for cell in cells}
    cells = columns.named_like(record, _NAMES_OF_A_SOLUTION, by_plain_name=True)
    # Elsewhere, an `output` is what some model said.
    is_instruction = columns.named_like(record, ("instruction",))
    cells += columns.named_like(record, ("output", "response")) if is_instruction else []
    golds: dict[str, str | None] = {}
    for cell in (*cells, *filter(None, [reply])):
        texts = _texts(record, cell) if isinstance(cell.value, str | int | float | list) else []
        if answers := [answer for text in texts if (answer := _plain_answer(text))]:
            golds[cell.path] = gold_in(record, Cell(cell.path, answers), has_options=has_options)
    return golds


def agreed_gold(record: Record, golds: Mapping[str, str | None]) -> str | None:
    first = next(iter(golds.values()), None)
    if all(gold == first or same_number(gold or "", first or "") for gold in golds.values()):
        return first
    return only_one(record, "answer", golds)


def gold_in(record: Record, cell: Cell, *, has_options: bool) -> str | None:
    """Read a value, a worked solution, a list of them, or an object that holds one."""
    golds = list(dict.fromkeys(filter(None, map(final_part, _texts(record, cell)))))
    if len(golds) > 1 and not has_options:
        raise record.fault(
            f"{cell.path!r} lists {len(golds)} answers, which could be the parts of one or "
            f"alternatives; name one, as in --answer-column {cell.path}.0, "
            f"or accept any with --accepted-column {cell.path}"
        )
    return ", ".join(golds) or None


def final_part(answer: str) -> str:
    """Cut a worked solution to its result."""
    if "####" in answer:
        return answer.rpartition("####")[2].strip()
    return (extract_answer(answer, "math") or answer) if "\\boxed" in answer else answer


def _texts(record: Record, cell: Cell) -> Sequence[str]:
    value = cell.value
    if isinstance(value, str) and re.match(r"""\s*[\[{]["']""", value):  # [1, 2] is an interval.
        value = parsed(value)
    if isinstance(value, dict):
        inner = member(value, "value", "text", "answer", "ground_truth", "target")
        if inner is None:
            keys = ", ".join(map(str, value))[:100]
            raise record.fault(
                f"{cell.path!r} is an object ({keys}); name a part, "
                f"as in --answer-column {cell.path}.{next(iter(value), 'key')}"
            )
        value = inner
    items = value if isinstance(value, list) else [value]
    return [text for item in items if (text := cell_text(record, Cell(cell.path, item)))]


def _plain_answer(text: str) -> str | None:
    """Give the result of a text that is only a value, or that marks its result."""
    if (result := final_part(text)) != text:
        return result
    has_words = len(text) > _LONGEST_VALUE or re.search(r"[^\W\d]{2} [^\W\d]{2}", text)
    is_value = bare_number(text) or text.lower() in BOOLEANS or (is_formula(text) and not has_words)
    return text if is_value else None
