"""Keeps the columns that have no role, such as a problem's subject and level."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from cobeam.reasoning.tokens import BROKEN
from cobeam.scheduler.datasets.columns import is_blank
from cobeam.scheduler.datasets.files.limits import LONGEST_TEXT, UNSTORABLE
from cobeam.scheduler.datasets.files.records import Record, Unusable, fold

_LONGEST_NAME = 200
_NEVER_KEPT = ("traces",)  # They have a table of their own.


def read_metadata(record: Record, used: Collection[str]) -> dict[str, str]:
    """Give a row's other values as text. An object's are named like `meta.level`."""
    found = {}
    for name, value in _cells(record, used):
        if is_blank(value) or isinstance(value, bytes | Unusable) or len(name) > _LONGEST_NAME:
            continue
        if len(text := _as_text(record, value)) <= LONGEST_TEXT:
            found[UNSTORABLE.sub(BROKEN, name)] = UNSTORABLE.sub(BROKEN, text)
    return found


def without(metadata: Mapping[str, str], used: Collection[str]) -> dict[str, str]:
    """Drop the columns that only a later row has shown to have a role."""
    return {name: value for name, value in metadata.items() if name not in used}


def _cells(record: Record, used: Collection[str]) -> Iterator[tuple[str, Any]]:
    for column in record.columns:
        if column in used or (key := fold(column)) in used or key in _NEVER_KEPT:
            continue
        if isinstance(value := record.fields.get(key), dict):
            inner = ((f"{column.strip()}.{name}", each) for name, each in value.items())
            yield from (cell for cell in inner if cell[0] not in used)
        else:
            yield column.strip(), value


def _as_text(record: Record, value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, int | float):
        return str(record.as_text("", value))
    return str(value).replace("\r\n", "\n").strip()
