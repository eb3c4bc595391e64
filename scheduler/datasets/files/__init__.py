"""Reads the rows of a user's file, in whichever format its name says."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from cobeam.reasoning.errors import InputError, first_line
from cobeam.scheduler.datasets.files import delimited, json_text, xlsx
from cobeam.scheduler.datasets.files.limits import LARGEST_FILE, MOST_ROWS, too_large
from cobeam.scheduler.datasets.files.records import Header, Record

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".parquet", ".xlsx")


def read_records(path: Path, header: Header, sheet: str | None = None) -> Iterator[Record]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        _check(path, suffix)
        if suffix == ".xlsx":
            records = xlsx.read(path, header, sheet)
        elif suffix == ".parquet":
            records = _read_parquet(path)
        elif suffix in (".csv", ".tsv", ".txt"):
            records = delimited.read(path, header)
        elif suffix == ".json":
            records = json_text.read_whole(path, header)
        else:
            records = json_text.read_lines(path)
        for count, record in enumerate(records, 1):
            if count > MOST_ROWS:
                raise InputError(f"{path} has more than {MOST_ROWS:,} rows; split it")
            yield record
    except InputError:
        raise
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        cause = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"cannot read {path}: {cause}") from error


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check(path: Path, suffix: str) -> None:
    if path.stat().st_size > LARGEST_FILE:
        raise too_large(path)
    if not path.is_file():
        raise InputError(f"cannot read {path}: it is not a regular file")
    if suffix not in SUFFIXES:
        raise InputError(f"cannot tell the format of {path}; save it as {', '.join(SUFFIXES)}")


def _read_parquet(path: Path) -> Iterator[Record]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        about = file.metadata
        if about.num_rows > MOST_ROWS:
            raise InputError(f"{path} has more than {MOST_ROWS:,} rows; split it")
        groups = map(about.row_group, range(about.num_row_groups))
        if sum(group.total_byte_size for group in groups) > LARGEST_FILE:
            raise too_large(path)
        rows = (row for batch in file.iter_batches(1024) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record.of(f"{path}, row {number}", row)
