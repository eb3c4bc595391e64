"""Finds a row's value for each role, and remembers which columns a file's rows have used."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from cobeam.scheduler.datasets.files.records import Record, fold, fold_fields, plain_name
from cobeam.scheduler.datasets.layout import OTHER_NAMES, USUAL_NAMES, Layout

_SPREADSHEET_ERROR = re.compile(r"#¡?[A-ZА-ЯÉ][A-ZА-Я/0_]{1,15}[!?]|#N/?[AVD]|#{4,}|Err:\d{3}")  # noqa: RUF001
_LONGEST_LIST = 100_000
_MOST_LISTED = 12
_LOOSELY_NAMED = ("question", "answer")  # As in "sQuestion" and "answer_text".

_Matches = list[list[tuple[str, str]]]


class Cell(NamedTuple):
    path: str  # As the file spells it, with a dot between levels.
    value: Any


class Columns:
    """The columns of one file."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._taken = tuple(layout.named.values())
        self._seen: dict[tuple[str, ...], dict[str, _Matches]] = {}  # By a row's columns, and role.
        self._used: dict[str, dict[str, None]] = defaultdict(dict)
        self._missing = dict(layout.named)

    def find(self, record: Record, role: str, within: Iterable[Cell] = ()) -> list[Cell]:
        """Find the cells that could have a role: in the row, or else in the objects `within` it."""
        if (matches := self._seen.get(record.columns)) is None:
            matches = self._seen[record.columns] = {
                each: _matching(record.columns, _tiers(each), self._taken, each in _LOOSELY_NAMED)
                for each in USUAL_NAMES
            }
        if name := self.layout.named.get(role):
            # A name may have a comma in it, and else the comma is between several.
            paths = (
                [name] if name in record.fields or role != "choices" else re.split("_?,_?", name)
            )
            cells = [cell for path in paths if (cell := _at(record, path))]
            if len(cells) == len(paths):
                self._missing.pop(role, None)
            return cells if len(paths) > 1 else [cell for cell in cells if not is_blank(cell.value)]
        if (cells := _filled(record, matches[role])) or not within:
            return cells
        return [
            Cell(f"{parent.path}.{cell.path}", cell.value)
            for parent in within
            for cell in self.named_like(Record.of(record.place, parent.value), *_tiers(role))
        ]

    def named_like(
        self, record: Record, *tiers: tuple[str, ...], by_plain_name: bool = False
    ) -> list[Cell]:
        """Find the filled cells with the first tier of names that has any."""
        return _filled(record, _matching(record.columns, tiers, self._taken, by_plain_name))

    def use(self, role: str, paths: Iterable[str]) -> None:
        for path in paths:
            self._used[role][path] = None

    def text(self, record: Record, role: str, within: Iterable[Cell] = ()) -> str | None:
        """Read the text in a role. Two columns that could both have it must agree."""
        if not (cells := self.find(record, role, within)):
            return None
        texts = {
            cell.path: _paragraphs(record, cell) for cell in cells[: 1 if role == "id" else None]
        }
        self.use(role, texts)
        return only_one(record, role, texts)

    @property
    def used(self) -> set[str]:
        """The paths that the rows so far have had in some role."""
        return {"kind"}.union(*self._used.values())

    def never_found(self) -> Mapping[str, str]:
        """Give the columns that the user named and no row has, by role."""
        return self._missing

    def describe(self) -> str:
        roles = (role for role in USUAL_NAMES if self._used[role])
        used = "; ".join(f"{role} from {_listed(list(self._used[role]))}" for role in roles)
        touched = {*self.used, *(path.partition(".")[0] for path in self.used)}
        left = dict.fromkeys(
            c for row in self._seen for c in row if {c, fold(c)}.isdisjoint(touched)
        )
        return f"Columns: {used}; left out: {_listed(list(left)) or 'none'}"


def only_one(record: Record, role: str, texts: Mapping[str, str | None]) -> str | None:
    if len(texts) > 1 and len(set(texts.values())) > 1:
        both = " and ".join(map(repr, texts))
        raise record.fault(f"{both} could each be the {role}; choose with --{role}-column")
    return next(iter(texts.values()), None)


def objects_in(record: Record) -> list[Cell]:
    if dict not in map(type, record.fields.values()):
        return []
    cells = (Cell(column, record.fields[fold(column)]) for column in record.columns)
    return [cell for cell in cells if isinstance(cell.value, dict)]


def cell_text(record: Record, cell: Cell) -> str | None:
    """Read a cell as text. An error that a spreadsheet wrote in its place is refused."""
    text = record.as_text(cell.path, cell.value)
    if text and _SPREADSHEET_ERROR.fullmatch(text):
        raise record.fault(f"{cell.path!r} is the spreadsheet error {text}")
    return text


def parsed(value: Any) -> Any:
    """Read a list or an object that was saved as text, as in a CSV cell; else keep the value."""
    if not (
        isinstance(value, str) and value.lstrip()[:1] in ("[", "{") and len(value) < _LONGEST_LIST
    ):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value, parse_int=str, parse_float=str)
    # pandas writes a list as Python does. In an array it puts no commas, and the items would join.
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
        if isinstance(found := ast.literal_eval(value.strip()), list | dict):
            return found
    return value


def member(value: Mapping[Any, Any], *names: str) -> Any:
    """Give an object's value under the first of these names that it has, in any letter case."""
    fields = fold_fields((str(key), each) for key, each in value.items())
    return next((fields[name] for name in names if name in fields), None)


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value != value or (isinstance(value, list | dict) and not value)


def _paragraphs(record: Record, cell: Cell) -> str | None:
    items = cell.value if isinstance(cell.value, list) else [cell.value]
    return "\n".join(filter(None, (cell_text(record, Cell(cell.path, i)) for i in items))) or None


def _at(record: Record, path: str) -> Cell | None:
    """Follow a dotted path through objects and lists. A column's own name may have dots too."""
    spelt = {fold(column): column for column in record.columns}
    if path in spelt:
        return Cell(spelt[path], record.fields[path])
    first, *steps = path.split(".")
    if first not in spelt:
        return None
    value = record.fields[first]
    for step in steps:
        value = parsed(value)
        if isinstance(value, list):
            value = dict(enumerate(value))
        if not (isinstance(value, dict) and step in map(fold, map(str, value))):
            return None
        value = member(value, step)
    return Cell(".".join([spelt[first], *steps]), value)


def _tiers(role: str) -> tuple[tuple[str, ...], ...]:
    return USUAL_NAMES[role], OTHER_NAMES[role]


def _filled(record: Record, matches: _Matches) -> list[Cell]:
    fields = record.fields
    for columns in matches:
        if cells := [Cell(name, fields[key]) for name, key in columns if not is_blank(fields[key])]:
            return cells
    return []


@lru_cache(maxsize=1024)
def _matching(
    columns: tuple[str, ...],
    tiers: tuple[tuple[str, ...], ...],
    taken: tuple[str, ...],
    by_plain_name: bool,
) -> _Matches:
    """List, for each tier that has any, the columns and their keys. Exact names go first."""
    free = [column for column in columns if fold(column) not in taken]
    found = (
        [(column, fold(column)) for name in names for column in free if spell(column) == name]
        for spell in (fold, plain_name)[: 1 + by_plain_name]
        for names in tiers
    )
    return list(filter(None, found))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
    return ", ".join(name[:60] for name in names[:_MOST_LISTED]) + more
