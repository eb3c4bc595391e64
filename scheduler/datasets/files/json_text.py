"""JSON and JSON Lines. Numbers stay text, exactly as they are written."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.files import limits
from cobeam.scheduler.datasets.files.records import Header, Record, fold, unique_fields

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=unique_fields)
_SPACE = re.compile(r"\s*")
_WRAPPERS = ("examples", "data", "problems", "questions", "rows", "items", "records")


def read_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(limits.read_lines(path), 1):
        if text := line.strip().lstrip("\ufeff"):  # Files that were joined keep their marks.
            value, end = _decode(text, 0, path, number)
            if end < len(text) or not isinstance(value, dict):
                raise InputError(f"{path}, line {number}: expected one JSON object a line")
            yield _record(f"{path}, line {number}", value)


def read_whole(path: Path, header: Header) -> Iterator[Record]:
    """Read an array of objects, an object that holds them, or objects one after another."""
    text, position, count = "".join(limits.read_lines(path)), 0, 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = _decode(text, space.end(), path, 1)
        items = _rows_in(value, header, path) if isinstance(value, dict) else value
        for item in items if isinstance(items, list) else [items]:
            count += 1
            if not isinstance(item, dict):
                raise InputError(f"{path}, item {count}: expected a JSON object")
            yield _record(f"{path}, item {count}", item)


def _rows_in(document: dict[str, Any], header: Header, path: Path) -> list[Any]:
    """Find an object's rows: in one of its lists, under their ids, in columns, or in itself."""
    tables = [key for key, value in document.items() if _is_table(value)]
    usual = [key for key in tables if fold(key) in _WRAPPERS]
    if len(usual) == 1:
        return list(document[usual[0]])
    values = list(document.values())
    if header.score(document):
        return _transposed(document) or [document]
    if tables := [key for key in tables if header.score(document[key][0])]:
        if len(tables) > 1:
            both = " and ".join(map(repr, tables[:5]))
            raise InputError(f"{path}: {both} could each be the rows; save one of them alone")
        return list(document[tables[0]])
    if all(isinstance(row, dict) for row in values) and any(map(header.score, values)):
        rows = document.items()
        return [row if "id" in map(fold, row) else {"id": key} | row for key, row in rows]
    return [document]


def _transposed(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Make rows of columns that are alike, as pandas saves a frame; none if they are not."""
    columns = [dict(enumerate(c)) if isinstance(c, list) else c for c in document.values()]
    if not all(isinstance(each, dict) and each.keys() == columns[0].keys() for each in columns):
        return []
    if any(isinstance(cell, dict) and "role" in cell for cell in columns[0].values()):
        return []  # One row, which is a chat.
    return [dict(zip(document, (each[key] for each in columns), strict=True)) for key in columns[0]]


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _decode(text: str, start: int, path: Path, first_line: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        hint = "; a JSON document over several lines must be named .json" * (text in ("[", "{"))
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({cause}){hint}") from error
    except RecursionError as error:
        raise _too_deep(f"{path}, line {first_line}") from error


def _record(place: str, fields: dict[str, Any]) -> Record:
    level: list[Any] = [fields]
    for _ in range(limits.DEEPEST_NESTING):
        children = (c for v in level for c in (v.values() if isinstance(v, dict) else v))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return Record.of(place, fields)
    raise _too_deep(place)


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested more than {limits.DEEPEST_NESTING} deep")
