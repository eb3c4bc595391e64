"""Datasets on the Hugging Face Hub."""

import sys
from collections.abc import Iterator

from cobeam.reasoning.errors import InputError, first_line
from cobeam.scheduler.datasets.files.limits import MOST_ROWS
from cobeam.scheduler.datasets.files.records import Record

_EVALUATION_SPLITS = ("test", "validation", "dev")


def read(name: str, config: str | None, split: str | None) -> tuple[Iterator[Record], str]:
    """Load the rows, and the fingerprint that the `datasets` library gives them."""
    import datasets

    if not sys.stderr.isatty():
        datasets.disable_progress_bars()
    try:
        builder = datasets.load_dataset_builder(name, config)
        split = split or _usual_split(name, list(builder.config.data_files or ()))
        known = (builder.info.splits or {}).get(split)
        if known and known.num_examples > MOST_ROWS:
            raise _too_many(name, split)
        rows = datasets.load_dataset(name, config, split=split)
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or first_line(error)
        raise InputError(f"cannot load hf:{name} (see --config and --split): {cause}") from error
    if len(rows) > MOST_ROWS:
        raise _too_many(name, split)
    records = (Record.of(f"hf:{name}, row {number}", row) for number, row in enumerate(rows, 1))
    return records, rows._fingerprint


def _usual_split(name: str, splits: list[str]) -> str:
    usual = [split for split in _EVALUATION_SPLITS if split in splits]
    if not usual and len(splits) != 1:
        raise InputError(f"hf:{name} needs --split, one of: {', '.join(map(str, splits))}")
    return str((usual or splits)[0])


def _too_many(name: str, split: str) -> InputError:
    return InputError(f"hf:{name} has more than {MOST_ROWS:,} rows in its split {split}")
