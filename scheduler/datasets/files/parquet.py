"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.files.limits import LARGEST_FILE, MOST_ROWS, too_large
from cobeam.scheduler.datasets.files.records import Record


def read(path: Path) -> Iterator[Record]:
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
