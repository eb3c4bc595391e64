"""One row of a file, which knows where it came from."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.files.limits import LONGEST_TEXT, UNSTORABLE

ROWS_BEFORE_HEADER = 30
_LONGEST_NAME = 500
_TOTAL = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|average|mean):?\s*", re.I)
_HAS_WORDS = re.compile(r"[^\W\d]{2}")

Row = tuple[str, Sequence[Any]]  # Its place, and its cells.


@dataclass(frozen=True)
class Unusable:
    """Stands for a value that is an error only if its column is used."""

    cause: str


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    fields: Mapping[str, Any]  # By `fold`ed name.
    columns: tuple[str, ...] = ()  # The names as the file spells them.
    decimal_commas: bool = False  # It was saved as spreadsheets do where 3,5 is a number.

    @classmethod
    def of(cls, place: str, fields: Mapping[str, Any], *, decimal_commas: bool = False) -> "Record":
        return cls(place, fold_fields(fields.items()), tuple(fields), decimal_commas)

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def text(self, key: str) -> str | None:
        return self.as_text(key, self.fields.get(key))

    def as_text(self, key: str, value: object) -> str | None:
        """Give a value as text; None if it is null or blank."""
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
    """Reduce a column's name, so that "Question ID" equals "question_id"."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Drop what a name says of its type or place, as in "sQuestion" and "doc.question_text"."""
    words = fold(re.sub("(?<=[a-z])(?=[A-Z])", "_", name.rpartition(".")[2]))
    return re.sub(r"^[a-z]_|_(?:text|str|string|statement)$", "", words)


def fold_fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return unique_fields([(fold(name), value) for name, value in pairs])


def unique_fields(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dictionary, in which a name that has two values is unusable."""
    fields = dict(pairs)
    for name, value in pairs if len(fields) < len(pairs) else ():
        if fields[name] != value:
            fields[name] = Unusable("is there twice, with different values")
    return fields


@dataclass(frozen=True)
class Header:
    """How to know a table's header: it has one of `required`, and most of `usual`."""

    required: Collection[str]
    usual: Collection[str]
    advice: str = ""
    # For a table that has no header: its columns' names, given how many there are.
    names_for: Callable[[int], list[str]] | None = None

    def find(self, rows: Sequence[Row]) -> tuple[int, int]:
        """Find the likeliest header: how many usual names it has, if any, and its index."""
        scores = [self.score(cells) for _, cells in rows]
        if not any(scores):
            return 0, 0
        widths, index = [filled(cells) for _, cells in rows], scores.index(max(scores))
        # Under rows as wide as its own, a lone word such as "input" is a cell of data.
        is_data = scores[index] == 1 and widths[index] > 2 and widths[index] in widths[:index]
        return (0, 0) if is_data else (scores[index], index)

    def score(self, cells: Iterable[object]) -> int:
        texts = [cell for cell in cells if isinstance(cell, str) and len(cell) <= _LONGEST_NAME]
        names = [{fold(text), plain_name(text)} for text in texts]
        is_header = any(each & {*self.required} for each in names)
        return sum(bool(each & {*self.usual}) for each in names) if is_header else 0

    def not_found(self, where: object, rows: Sequence[Row]) -> InputError:
        first = next((cells for _, cells in rows if any(cells)), None)
        if first is None:
            return InputError(f"{where} has no rows in it")
        found = ", ".join(str(cell) for cell in first if cell)[:120]
        wanted = " or ".join(list(self.required)[:4])
        return InputError(f"{where} has no column named {wanted} (it begins: {found}){self.advice}")

    def put_above(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Give a table the header that it lacks, if the user has said that it has none."""
        if self.names_for is None:
            return rows
        top = list(islice((row for row in rows if filled(row[1])), ROWS_BEFORE_HEADER))
        if not top:
            return iter([("", self.names_for(1))])
        (place, cells), widths = top[0], [_width(cells) for _, cells in top]
        if self.score(cells) > 1:
            raise InputError(f"{place} looks like a header; leave out --no-header")
        if widths[0] == 1 < max(widths):
            raise InputError(f"{place} is a title, or lacks its answer; remove it or fill it in")
        return chain([(place, self.names_for(max(widths)))], top, rows)


def filled(cells: Iterable[object]) -> int:
    return sum(not _blank(cell) for cell in cells)


def under_header(
    rows: Iterator[Row], *, ragged: bool = False, decimal_commas: bool = False
) -> Iterator[Record]:
    """Name the cells by the first row. In a `ragged` table, rows may leave out empty ones."""
    _, header = next(rows)
    names = ["" if _blank(cell) else str(cell) for cell in header]
    width = _width(names)
    for place, cells in rows:
        if all(map(_blank, cells)) or cells == header:
            continue
        if not ragged and (len(cells) < width or not all(map(_blank, cells[width:]))):
            raise InputError(
                f"{place}: {len(cells)} cells under a header of {width}; "
                "a cell with a separator or line break in it must be in quotes"
            )
        if _is_total(cells):
            continue
        padded = [*cells, *[None] * (width - len(cells))]
        fields = unique_fields([pair for pair in zip(names, padded, strict=False) if pair[0]])
        yield Record.of(place, fields, decimal_commas=decimal_commas)


def _width(cells: Sequence[object]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if not _blank(cell)), default=0)


def _is_total(cells: Sequence[object]) -> bool:
    """Tell whether a row has only a word such as "Total", and numbers."""
    texts = (str(cell) for cell in cells if not _blank(cell))
    return bool(_TOTAL.fullmatch(next(texts))) and not any(map(_HAS_WORDS.search, texts))


def _blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
