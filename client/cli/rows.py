"""Prints rows as a table, JSON, JSON Lines or CSV."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from rich.cells import cell_len
from rich.table import Table

from cobeam.cli.terminal import console, printable
from cobeam.cli.typesetting import TYPESET

Rows = Iterable[Sequence[object]]

FORMS = ("table", "json", "jsonl", "csv")

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+")
_NEVER_WRAPPED = 12


def print_records(records: Sequence[Mapping[str, object]], form: str) -> None:
    columns = list(dict.fromkeys(key for record in records for key in record))
    print_rows(columns, ([record.get(key) for key in columns] for record in records), form)


def print_rows(columns: Sequence[str], rows: Rows, form: str) -> None:
    """All forms but the table are written as the rows arrive."""
    plain = ([_plain(value) for value in row] for row in rows)
    if form in TYPESET:
        print(TYPESET[form]([[*map(_cell, row)] for row in (columns, *plain)]))
        return
    printers = {"table": _table, "json": _json, "jsonl": _jsonl, "csv": _csv}
    printers[form](columns, plain)


def _plain(value: object) -> object:
    """The value in one of JSON's types."""
    if isinstance(value, Decimal):
        value = int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, bytes):
        return value.hex()
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)


def records_table(records: Sequence[Mapping[str, object]]) -> Table:
    columns = list(dict.fromkeys(key for record in records for key in record))
    return _lay_out(columns, ([_plain(each.get(key)) for key in columns] for each in records))


def _table(columns: Sequence[str], rows: Rows) -> None:
    if columns:
        console().print(_lay_out(columns, rows), crop=False)


def _lay_out(columns: Sequence[str], rows: Rows) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    values = list(rows)
    cells = [[_cell(value) for value in row] for row in values]
    for place, name in enumerate(map(printable, columns)):
        numeric = any(isinstance(row[place], int | float) for row in values)
        longest = max((cell_len(row[place]) for row in cells), default=0)
        least = max(cell_len(name), min(longest, _NEVER_WRAPPED))
        table.add_column(
            name,
            justify="right" if numeric else "left",
            overflow="fold",
            min_width=least,
            no_wrap=longest <= least,
        )
    for row in cells:
        table.add_row(*row)
    return table


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    return "" if value is None else printable(str(value)).rstrip("\n")


def _objects(columns: Sequence[str], rows: Rows) -> Iterable[str]:
    keys: list[str] = []
    for name in columns:  # A join can repeat a name, and an object would drop a column.
        while name in keys:
            name += "_"
        keys.append(name)
    return (json.dumps(dict(zip(keys, row, strict=True)), default=str) for row in rows)


def _json(columns: Sequence[str], rows: Rows) -> None:
    sys.stdout.write("[")
    for place, line in enumerate(_objects(columns, rows)):
        sys.stdout.write(f",\n {line}" if place else line)
    print("]")


def _jsonl(columns: Sequence[str], rows: Rows) -> None:
    for line in _objects(columns, rows):
        print(line)


def _csv(columns: Sequence[str], rows: Rows) -> None:
    writer, on_terminal = csv.writer(sys.stdout), sys.stdout.isatty()

    def inert(value: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        if isinstance(value, list | dict):
            return json.dumps(value, default=str)
        if not isinstance(value, str):
            return value
        text = printable(value) if on_terminal else value
        return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text

    if columns:
        writer.writerow(map(inert, columns))
    writer.writerows(map(inert, row) for row in rows)
