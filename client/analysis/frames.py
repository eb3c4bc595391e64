"""A view's rows as Arrow batches, which become Parquet files and data frames."""

from itertools import islice

import pyarrow as pa

from cobeam.storage.view_rows import ViewRows

_ARROW = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_BATCH_ROWS = 2000


def arrow_batches(view: ViewRows) -> pa.RecordBatchReader:
    schema = pa.schema({name: _ARROW[kind] for name, kind in view.types.items()})
    rows = iter(view)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    return pa.RecordBatchReader.from_batches(
        schema, (pa.record_batch(list(zip(*batch, strict=True)), schema) for batch in batches)
    )
