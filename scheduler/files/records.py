"""One row of a file, which knows where it came from."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.files.limits import LONGEST_TEXT, UNSTORABLE

ROWS_BEFORE_HEADER = 30

Row = tuple[str, Sequence[Any]]  # Its place, and its cells.


@dataclass(frozen=True)
class Unusable:
    """Stands for a value that is an error only if its column is used."""

    cause: str


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    fields: Mapping[str, Any]  # By `fold`ed name.

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def text(self, key: str) -> str | None:
        return self.as_text(key, self.fields.get(key))

    def as_text(self, key: str, value: object) -> str | None:
        """None if it is null or blank."""
        if isinstance(value, str):
            if len(value) > LONGEST_TEXT:
                raise self.fault(f"{key!r} is longer than {LONGEST_TEXT:,} characters")
            if bad := UNSTORABLE.search(value):
                raise self.fault(f"{key!r} holds U+{ord(bad[0]):04X}, which is not text")
            return value.replace("\r\n", "\n").strip() or None
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return None
        if isinstance(value, float):
            return f"{Decimal(f'{value:.15g}'):f}"  # The digits that a spreadsheet shows.
        if isinstance(value, int | Decimal):
            return str(value).lower()
        cause = value.cause if isinstance(value, Unusable) else "must be text or a number"
        raise self.fault(f"{key!r} {cause}")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The same for "Question ID" and "question_id"."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def fold_fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        key = fold(name)
        clash = key in fields and fields[key] != value
        fields[key] = Unusable("is there twice, with different values") if clash else value
    return fields


@dataclass(frozen=True)
class Header:
    """How to know a table's header: it has one of `required`, and most of `usual`."""

    required: Collection[str]
    usual: Collection[str]
    advice: str = ""

    def find(self, rows: Sequence[Row]) -> tuple[int, int]:
        """How many usual names the likeliest header has, 0 if there is none, and its index."""
        names = [{fold(cell) for cell in cells if isinstance(cell, str)} for _, cells in rows]
        scores = [len(row & {*self.usual}) if row & {*self.required} else 0 for row in names]
        return (max(scores), scores.index(max(scores))) if scores else (0, 0)

    def not_found(self, where: object, rows: Sequence[Row]) -> InputError:
        first = next((cells for _, cells in rows if any(cells)), None)
        if first is None:
            return InputError(f"{where} has no rows in it")
        found = ", ".join(str(cell) for cell in first if cell)[:120]
        wanted = " or ".join(self.required)
        return InputError(f"{where} has no column named {wanted} (it begins: {found}){self.advice}")


def under_header(rows: Iterator[Row], *, ragged: bool = False) -> Iterator[Record]:
    """The first row is the header. In a `ragged` table, rows may leave out empty cells."""
    _, header = next(rows)
    names = ["" if _blank(cell) else str(cell) for cell in header]
    width = max(place for place, name in enumerate(names, 1) if name)
    for place, cells in rows:
        if all(map(_blank, cells)) or cells == header:
            continue
        if not ragged and (len(cells) < width or not all(map(_blank, cells[width:]))):
            raise InputError(
                f"{place}: {len(cells)} cells under a header of {width}; "
                "a cell with a separator or line break in it must be in quotes"
            )
        padded = [*cells, *[None] * (width - len(cells))]
        yield Record(place, fold_fields(p for p in zip(names, padded, strict=False) if p[0]))


def _blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
