"""Prints rows as a table, JSON, JSON Lines or CSV, or typesets them. Every cell stays text."""

import sys
from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.table import Table

from cobeam.analysis.formats import Rows, plain, write_rows
from cobeam.analysis.typesetting import TYPESET
from cobeam.analysis.wording import printable
from cobeam.cli.render.terminal import console

FORMS = ("table", "json", "jsonl", "csv")

_NEVER_WRAPPED = 12


def print_records(records: Sequence[Mapping[str, object]], form: str) -> None:
    columns = list(dict.fromkeys(key for record in records for key in record))
    print_rows(columns, ([record.get(key) for key in columns] for record in records), form)


def print_rows(columns: Sequence[str], rows: Rows, form: str) -> None:
    """Print rows. All forms but the tables are written as the rows arrive."""
    values = (list(map(plain, row)) for row in rows)
    if form in TYPESET:
        print(TYPESET[form]([[*map(_cell, row)] for row in (columns, *values)]))
    elif form != "table":
        write_rows(sys.stdout, columns, rows, form, printable if sys.stdout.isatty() else str)
    elif columns:
        console().print(_lay_out(columns, values), crop=False)


def records_table(records: Sequence[Mapping[str, object]]) -> Table:
    columns = list(dict.fromkeys(key for record in records for key in record))
    return _lay_out(columns, ([plain(each.get(key)) for key in columns] for each in records))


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
