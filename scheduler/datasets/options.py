"""The options of a multiple-choice problem, in the many shapes that files give them."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from string import ascii_lowercase
from typing import Any

from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.files.records import Record

_LABEL = re.compile(r"\(?([A-Za-z])[).:]\s+")
_LISTED = re.compile(r"^\(?([A-Z])[).:] +(.+)$", re.M)
_COLUMN_PREFIXES = ("", "option_", "choice_")
_LONGEST_LIST = 100_000


def read_options(record: Record, layout: Layout) -> tuple[str, ...]:
    """From a column that holds them all, or from columns A, B, C and so on."""
    name = next((name for name in layout.names["choices"] if record.fields.get(name)), None)
    values = _as_list(record, name, record.fields[name]) if name else _by_letter(record)
    options = [record.as_text(name or "option", value) for value in values]
    while options and options[-1] is None:
        options.pop()
    if None in options or len(options) == 1 or len(options) > len(ascii_lowercase):
        raise record.fault(
            "a problem needs 2 to 26 options, none of them blank: a list, "
            "or one text with a line break or | between them"
        )
    return _without_labels([option for option in options if option])


def split_listed_options(question: str) -> tuple[str, tuple[str, ...]]:
    """The stem and options of a question that ends in lines like "(A) ..."."""
    lines = list(_LISTED.finditer(question))
    first = max((at for at, line in enumerate(lines) if line[1] == "A"), default=len(lines))
    lines = lines[first:]
    in_order = ascii_lowercase.startswith("".join(line[1] for line in lines).lower())
    if len(lines) < 2 or not in_order:
        return question, ()
    if _LISTED.sub("", question[lines[0].start() :]).strip():  # Other text would be lost.
        return question, ()
    stem = re.sub(r"\n(?:Options|Choices):\s*$", "", question[: lines[0].start()]).rstrip()
    return stem, tuple(line[2].strip() for line in lines)


def _by_letter(record: Record) -> list[Any]:
    fields = record.fields
    for prefix in _COLUMN_PREFIXES:
        if f"{prefix}a" in fields and f"{prefix}b" in fields:
            return [fields.get(prefix + letter) for letter in ascii_lowercase]
    return []


def _as_list(record: Record, name: str, value: Any) -> Sequence[Any]:
    if isinstance(value, Mapping):  # {"text": [...], "label": [...]}, or {"A": ..., "B": ...}.
        value = value["text"] if "text" in value else [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return [item.get("text", item) if isinstance(item, dict) else item for item in value]
    text = record.as_text(name, value) or ""
    if text.startswith("[") and len(text) < _LONGEST_LIST:
        with suppress(ValueError, RecursionError):
            return _as_list(record, name, json.loads(text, parse_int=str, parse_float=str))
        # pandas writes a list as Python does, and an array without commas, which would join up.
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return _as_list(record, name, list(ast.literal_eval(text)))
    return text.split("\n" if "\n" in text else "|" if "|" in text else ";") if text else []


def _without_labels(options: list[str]) -> tuple[str, ...]:
    labels = [_LABEL.match(option) for option in options]
    if [label and label[1].lower() for label in labels] != list(ascii_lowercase[: len(options)]):
        return tuple(options)
    return tuple(_LABEL.sub("", option, count=1) for option in options)
