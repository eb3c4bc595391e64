"""The options of a multiple-choice problem, in the many shapes that files give them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from string import ascii_lowercase
from typing import Any

from cobeam.reasoning.answers.choices import LETTERS
from cobeam.scheduler.datasets.columns import Cell, Columns, cell_text, is_blank, member, parsed
from cobeam.scheduler.datasets.files.records import Record, fold

_LABEL = re.compile(r"[(\uff08]?([A-Za-z])(?: ?[)\uff09]\s*|[.:](?!\w\.)\s*|[\uff0e、]\s*)(?=\S)")
_LISTED = re.compile(r"^ *\(?([A-Z])(?:[.:] +|\) *)(.+)$", re.M)
_INLINE = re.compile(r"(?<![^\s,;:?.])(\(?)([A-Za-z])( ?\)|[.:](?= ))")
_SECOND_LABEL = re.compile(r"[Bb] ?[).:]")
_HEADING = re.compile(r"(?:\s(?:Answer )?(?:Options|Choices):)?\s*$", re.I)
_ASKS_FOR_ANSWER = re.compile(r"\n(?:Answer|A):\s*$")
# Columns like A, choice0, option_b, answerA, opa and ending2.
_IN_SERIES = re.compile(
    r"((?:choice|option|opt|op|answer|ans|answer_choice)s?_?|)([a-z])"
    r"|((?:choice|option|opt|ending|sol|candidate|alternative)s?_?)(\d\d?)"
)
_DISTRACTOR = re.compile(r"(?:(?:incorrect|wrong)_?answer|distractor)(?:s|_?\d\d?)")


@dataclass(frozen=True)
class Options:
    texts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # The file's own, by which a gold answer may name them.
    gold: str | None = None  # The letters of those that the options themselves mark as right.


_NONE = Options()


def read_options(record: Record, columns: Columns, within: Sequence[Cell] = ()) -> Options:
    """Read them from a column that holds them all, or from a column for each."""
    cells, marks = columns.find(record, "choices", within), list[Any]()
    if cells and not (len(cells) > 1 and "choices" in columns.layout.named):
        cells = cells[:1]
        values, labels, marks = _unpack(record, cells[0])
    else:
        labels = []
        if "choices" not in columns.layout.named:
            series = _series(record.columns, tuple(columns.layout.named.values()))
            cells, labels = [Cell(c, record.fields[fold(c)]) for c in series.values()], list(series)
        values = [cell.value for cell in cells]
    if not cells:
        return _NONE
    columns.use("choices", (cell.path for cell in cells))
    options = _checked(record, cells[0].path, values)
    right = (letter for letter, mark in zip(LETTERS, marks, strict=False) if _is_set(mark))
    return replace(options, labels=tuple(map(str, labels)), gold="".join(right) or None)


def with_distractors(record: Record, columns: Columns, question: str, right: str) -> Options:
    """Make options of the right answer and the wrong ones. Their order follows from the texts."""
    if not (cells := [Cell(c, record.fields[fold(c)]) for c in _distractors(record.columns)]):
        return _NONE
    lists = [
        parsed(cell.value) if fold(cell.path).endswith("s") else [cell.value] for cell in cells
    ]
    wrong = [value for each in lists for value in (each if isinstance(each, list) else [each])]
    if all(map(is_blank, wrong)):
        return _NONE
    columns.use("choices", (cell.path for cell in cells))
    texts = _checked(record, cells[0].path, [right, *wrong]).texts
    order = _shuffled(texts, question)
    return Options(tuple(order), gold=LETTERS[order.index(texts[0])])


@lru_cache(maxsize=1024)
def _distractors(columns: tuple[str, ...]) -> list[str]:
    return [column for column in columns if _DISTRACTOR.fullmatch(fold(column))]


def _shuffled(texts: Sequence[Any], salt: str = "") -> list[Any]:
    """Order options by a hash, as a file that always has the right one first would give it away."""
    return sorted(
        texts, key=lambda text: hashlib.sha256(f"{salt}{text}".encode(errors="replace")).digest()
    )


def split_options(question: str, *, inline: bool) -> tuple[str, tuple[str, ...]]:
    """Give the stem and options of a question that ends in "(A) ...", on lines or `inline`."""
    if not _SECOND_LABEL.search(question):
        return question, ()
    text = _ASKS_FOR_ANSWER.sub("", question)
    lines = list(_LISTED.finditer(text))
    first = max((at for at, line in enumerate(lines) if line[1] == "A"), default=len(lines))
    lines = lines[first:]
    in_order = len(lines) > 1 and LETTERS.startswith("".join(line[1] for line in lines))
    if in_order and not _LISTED.sub("", text[lines[0].start() :]).strip():  # No other text is lost.
        stem, options = text[: lines[0].start()], tuple(line[2].strip() for line in lines)
    else:
        stem, options = _split_inline(text) if inline else ("", ())
    stem = _HEADING.sub("", stem.rstrip())
    return (stem, options) if stem and options else (question, ())


def _split_inline(text: str) -> tuple[str, tuple[str, ...]]:
    """Cut a text at the longest run of labels that are written alike and go A, B, C to its end."""
    by_style: dict[object, list[re.Match[str]]] = defaultdict(list)
    for label in _INLINE.finditer(text):
        run = by_style[label[1], label[2].isupper(), label[3]]
        run[:] = [] if label[2] in "aA" else run
        run.append(label)
    runs = (r for r in by_style.values() if LETTERS.startswith("".join(m[2] for m in r).upper()))
    labels: list[re.Match[str]] = max(runs, key=len, default=[])
    ends = [*(label.start() for label in labels[1:]), len(text)]
    pieces = (text[label.end() : end] for label, end in zip(labels, ends, strict=False))
    options = tuple(piece.strip().rstrip(",;|").strip() for piece in pieces)
    is_list = len(options) > 1 and all(option and "\n" not in option for option in options)
    return (text[: labels[0].start()], options) if is_list else (text, ())


@lru_cache(maxsize=1024)
def _series(columns: tuple[str, ...], taken: tuple[str, ...]) -> dict[str, str]:
    """Find the columns that count up from A, 0 or 1, by their labels."""
    by_prefix: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        if fold(column) not in taken and (name := _IN_SERIES.fullmatch(fold(column))):
            by_prefix[name[1] or name[3] or ""][name[2] or name[4]] = column
    for found in by_prefix.values():
        numbers = list(map(str, range(len(LETTERS) + 2)))
        for labels in (list(ascii_lowercase), numbers, numbers[1:]):
            if labels[0] in found and labels[1] in found:
                last = max(at for at, label in enumerate(labels) if label in found)
                # After a gap, a column such as "n" has another meaning.
                run = next((at for at in range(last) if labels[at] not in found), last + 1)
                return {label: found[label] for label in labels[:run]}
    return {}


def _unpack(record: Record, cell: Cell) -> tuple[list[Any], list[Any], list[Any]]:
    """Give the options in a cell, their labels if it has any, and marks of which are right."""
    value = parsed(cell.value)
    if isinstance(value, dict):
        if isinstance(texts := member(value, "text", "texts", "choices"), list):
            labels = member(value, "label", "labels") or []
            if not _are_marks(labels, len(texts)):
                return texts, labels if isinstance(labels, list) else [], []
            order = _shuffled(texts)
            return order, [], [labels[texts.index(text)] for text in order]
        scored = {text: score for text, score in value.items() if score is not None}
        if fold(cell.path).endswith("scores"):
            return list(scored), [], list(scored.values())
        labels = sorted(value, key=lambda label: (len(str(label)), str(label).lower()))
        return [value[label] for label in labels], labels, []
    if not isinstance(value, list):
        text = cell_text(record, cell) or ""
        before, inline = _split_inline(text)
        separator = next((each for each in "\n|" if each in text), ";")
        return list(inline if inline and not before else text.split(separator)), [], []
    if not all(isinstance(item, dict) for item in value):
        return value, [], []
    keys = (("text", "content", "value", "option"), ("label", "key"), ("correct", "is_correct"))
    texts, labels, marks = ([member(item, *names) for item in value] for names in keys)
    return texts, labels if all(labels) else [], marks


def _are_marks(labels: Any, count: int) -> bool:
    """Tell [1, 0, 0], which marks the right option, from labels such as [0, 1, 2]."""
    texts = list(map(str, labels)) if isinstance(labels, list) else []
    return len(texts) == count and set(texts) == {"0", "1"} and (count > 2 or texts[0] == "1")


def _is_set(mark: Any) -> bool:
    return str(mark).lower() in ("1", "1.0", "true")


def _checked(record: Record, path: str, values: Sequence[Any]) -> Options:
    options = [cell_text(record, Cell(path, value)) for value in values]
    while options and options[-1] is None:
        options.pop()
    if None in options or len(options) == 1 or len(options) > len(LETTERS):
        raise record.fault(
            "a problem needs 2 to 26 options, none of them blank: a list, "
            "or one text with a line break or | between them"
        )
    return Options(_without_labels([option for option in options if option]))


def _without_labels(options: list[str]) -> tuple[str, ...]:
    labels = [label for option in options if (label := _LABEL.match(option))]
    if "".join(label[1] for label in labels).upper() != LETTERS[: len(options)]:
        return tuple(options)
    return tuple(label.string[label.end() :] for label in labels)
