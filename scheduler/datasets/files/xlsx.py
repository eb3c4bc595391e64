"""Excel workbooks. A cell is read as it is shown, or refused where its meaning has changed."""

import datetime
import math
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from cobeam.reasoning.errors import InputError, unknown
from cobeam.scheduler.datasets.files.limits import LARGEST_FILE, too_large
from cobeam.scheduler.datasets.files.records import (
    ROWS_BEFORE_HEADER,
    Header,
    Record,
    Row,
    Unusable,
    filled,
    under_header,
)

_NO_VALUE = Unusable("is a formula with no stored value; open the workbook in Excel and save it")


def read(path: Path, header: Header, sheet: str | None) -> Iterator[Record]:
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LARGEST_FILE:
            raise too_large(path)
    with closing(_open(path, values=False)) as book:
        titles = [each.title for each in book.worksheets]
        if sheet is not None and sheet not in titles:
            raise unknown("sheet", sheet, titles)
        tops = {
            title: list(islice(_rows(path, book[title]), ROWS_BEFORE_HEADER))
            for title in (titles if sheet is None else [sheet])
        }
        headers = {
            title: (any(filled(cells) for _, cells in top), 0)
            if header.names_for
            else header.find(top)
            for title, top in tops.items()
        }
        fitting = [title for title, (names, _) in headers.items() if names]
        if not fitting:
            raise header.not_found(path, next(iter(tops.values())))
        if len(fitting) > 1:
            raise InputError(f"{path} has several tables; add --sheet, one of {', '.join(fitting)}")
        rows = islice(_rows(path, book[fitting[0]]), headers[fitting[0]][1], None)
        yield from under_header(header.put_above(rows), ragged=True)


def _open(path: Path, *, values: bool) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
        book = load_workbook(path, read_only=True, data_only=values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs write wrong ones, and rows would be lost.
    return book


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    with closing(_computed_rows(path, sheet.title)) as computed:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            shown = [_shown(cell) for cell in cells]
            if formulas := [at for at, cell in enumerate(cells) if cell.data_type == "f"]:
                results = next(row for place, row in computed if place == number)
                for at in formulas:
                    stored = results[at].value is not None or results[at].data_type != "n"
                    shown[at] = _shown(results[at]) if stored else _NO_VALUE
            yield f"{path}, sheet {sheet.title}, row {number}", shown


def _computed_rows(path: Path, title: str) -> Generator[tuple[int, Any]]:
    """Read the sheet again, for the values of formulas. This starts only if there are any."""
    with closing(_open(path, values=True)) as book:
        yield from enumerate(book[title].iter_rows(), 1)


def _shown(cell: Any) -> object:
    value = cell.value
    if cell.data_type == "e":
        return Unusable(f"is the error {value}")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return Unusable(
            f"is the date or time {value}, which Excel may have made of something like 3/4; "
            "format the column as text and type it again"
        )
    if cell.data_type == "n" and value is not None:
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
            return str(value).zfill(len(cell.number_format))
        if "?/" in cell.number_format:
            fraction = Fraction(value).limit_denominator(1000)
            return str(fraction) if math.isclose(fraction, value, rel_tol=1e-12) else value
    return value
