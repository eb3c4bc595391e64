"""JSON and JSON Lines. Numbers stay text, exactly as they are written."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.files import limits
from cobeam.scheduler.files.records import Record, fold_fields

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=fold_fields)
_SPACE = re.compile(r"\s*")
_WRAPPERS = ("examples", "data", "problems", "questions", "rows", "items", "records")


def read_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(limits.read_lines(path), 1):
        if text := line.strip().lstrip("\ufeff"):  # Files that were joined keep their marks.
            value, end = _decode(text, 0, path, number)
            if end < len(text) or not isinstance(value, dict):
                raise InputError(f"{path}, line {number}: expected one JSON object a line")
            yield _record(f"{path}, line {number}", value)


def read_whole(path: Path) -> Iterator[Record]:
    """An array of objects, an object that holds one, or objects one after another."""
    text, position, count = "".join(limits.read_lines(path)), 0, 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = _decode(text, space.end(), path, 1)
        if isinstance(value, dict):
            inner = [value[key] for key in _WRAPPERS if _is_table(value.get(key))]
            value = inner[0] if len(inner) == 1 else [value]
        for item in value if isinstance(value, list) else [value]:
            count += 1
            if not isinstance(item, dict):
                raise InputError(f"{path}, item {count}: expected a JSON object")
            yield _record(f"{path}, item {count}", item)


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
            return Record(place, fields)
    raise _too_deep(place)


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested more than {limits.DEEPEST_NESTING} deep")
