"""Prints rows as a table, JSON, JSON Lines or CSV, or typesets them. Every cell stays text."""

import re
import sys
from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.table import Table

from cobeam.analysis.formats import Rows, plain, write_rows
from cobeam.cli.render.terminal import console, printable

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


Cells = Sequence[Sequence[str]]

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "\n": " ",
    }
)


def markdown(cells: Cells) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", cell).replace("\n", " ") for cell in row]
        for row in cells
    )
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def latex(cells: Cells) -> str:
    """Typeset a table for the booktabs package."""
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in cells)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    rules = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(rules)


TYPESET = {"markdown": markdown, "latex": latex}
