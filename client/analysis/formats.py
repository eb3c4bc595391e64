"""Writes rows as JSON, JSON Lines, CSV or Arrow batches, as they arrive."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TextIO

from cobeam.storage.view_rows import ViewRows

Rows = Iterable[Sequence[object]]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+")
_BATCH_ROWS = 2000


def arrow_batches(view: ViewRows) -> Any:
    import pyarrow as pa  # Slow to import.

    types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema({name: types[kind] for name, kind in view.types.items()})
    rows = iter(view)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    return pa.RecordBatchReader.from_batches(
        schema, (pa.record_batch(list(zip(*batch, strict=True)), schema) for batch in batches)
    )


def write_rows(
    file: TextIO, columns: Sequence[str], rows: Rows, form: str, shown: Callable[[str], str] = str
) -> None:
    """Write CSV, JSON or JSON Lines. Each text of a CSV first goes through `shown`."""

    def inert(value: object) -> object:
        """Mark text that starts like a formula, which a spreadsheet would run."""
        if isinstance(value, list | dict):
            return json.dumps(value, default=str)
        if not isinstance(value, str):
            return value
        text = shown(value)
        return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text

    rows = (list(map(plain, row)) for row in rows)
    if form == "csv":
        csv.writer(file).writerows(map(inert, row) for row in chain(filter(None, [columns]), rows))
    elif form == "jsonl":
        file.writelines(f"{line}\n" for line in _objects(columns, rows))
    else:
        file.write("[")
        file.writelines(",\n " * bool(n) + line for n, line in enumerate(_objects(columns, rows)))
        file.write("]\n")


def plain(value: object) -> object:
    """Convert a value to one of JSON's types."""
    if isinstance(value, Decimal):
        value = int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, bytes):
        return value.hex()
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)


def _objects(columns: Sequence[str], rows: Rows) -> Iterable[str]:
    keys: list[str] = []
    for name in columns:  # A join can repeat a name, and an object would drop a column.
        while name in keys:
            name += "_"
        keys.append(name)
    return (json.dumps(dict(zip(keys, row, strict=True)), default=str) for row in rows)
