"""CSV and TSV. Every cell stays the text that it is."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.files.limits import LONGEST_TEXT, read_lines
from cobeam.scheduler.files.records import (
    ROWS_BEFORE_HEADER,
    Header,
    Record,
    Row,
    under_header,
)

_LONGEST_HEADER = 100_000


def read(path: Path, header: Header) -> Iterator[Record]:
    """The separator is the one under which a line turns out to be the header."""
    csv.field_size_limit(LONGEST_TEXT)
    lines = read_lines(path)
    top = list(islice(lines, ROWS_BEFORE_HEADER))
    separators = "\t,;|" if ".tsv" in path.name.lower() else ",;\t|"
    readings = {
        each: [
            ("", next(csv.reader([line[:_LONGEST_HEADER]], delimiter=each, skipinitialspace=True)))
            for line in top
        ]
        for each in separators
    }
    found = {each: header.find(rows) for each, rows in readings.items()}
    separator = max(found, key=lambda each: found[each][0])
    names, skipped = found[separator]
    if not names:
        raise header.not_found(path, readings[separator])
    yield from under_header(_rows(path, chain(top[skipped:], lines), separator, skipped))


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
