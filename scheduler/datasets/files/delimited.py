"""CSV and TSV. Every cell stays the text that it is."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.files.limits import LONGEST_TEXT, read_lines
from cobeam.scheduler.datasets.files.records import (
    ROWS_BEFORE_HEADER,
    Header,
    Record,
    Row,
    filled,
    under_header,
)

_LONGEST_HEADER = 100_000


def read(path: Path, header: Header) -> Iterator[Record]:
    """Read the rows, with the separator under which a line turns out to be the header."""
    csv.field_size_limit(LONGEST_TEXT)
    lines = read_lines(path)
    top = list(islice(lines, ROWS_BEFORE_HEADER))
    separators = "\t;,|" if ".tsv" in path.name.lower() or header.names_for else ",;\t|"
    readings = {
        each: [
            ("", next(csv.reader([line[:_LONGEST_HEADER]], delimiter=each, skipinitialspace=True)))
            for line in top
        ]
        for each in separators
    }
    found = {each: header.find(rows) for each, rows in readings.items()}
    if header.names_for:
        separator, skipped = max(readings, key=lambda each: _evenness(readings[each])), 0
    else:
        separator = max(found, key=lambda each: found[each][0])
        names, skipped = found[separator]
        if not names:
            raise header.not_found(path, readings[separator])
    rows = header.put_above(_rows(path, chain(top[skipped:], lines), separator, skipped))
    yield from under_header(rows, decimal_commas=separator == ";")


def _evenness(rows: Sequence[Row]) -> int:
    """Count the rows that are cut into the most usual number of cells, if that is several."""
    widths = Counter(width for _, cells in rows if (width := filled(cells)) > 1)
    return max(widths.values(), default=0)


def _rows(path: Path, lines: Iterable[str], separator: str, skipped: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        place = f"{path}, line {skipped + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cause = str(error) if "limit" in str(error) else f"a quote is out of place ({error})"
            raise InputError(f"{place}: {cause}") from error
        if cells is None:
            return
        yield place, cells
