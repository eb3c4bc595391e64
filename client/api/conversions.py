"""Turns the API's arguments into a spec's fields, and rows into data frames."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from cobeam.reasoning.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

# A benchmark, a file or hf:ID; questions, or mappings that are read like a file's rows; or a frame.
Data: TypeAlias = "str | Path | Iterable[str | Mapping[str, Any]] | DataFrame"


def spec_fields(
    dataset: "Data | None",
    models: str | Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    from_file: str | Path | None = None,
    **rest: Any,
) -> dict[str, Any]:
    if not isinstance(dataset, str | Path | None):
        dataset, rest["rows"] = "questions", _rows(dataset)
    return rest | {
        "dataset": None if dataset is None else str(dataset),
        "models": [models] if isinstance(models, str) else list(models),
        "settings": settings or {},
        "copy": None if from_file is None else Path(from_file),
    }


def _rows(data: Any) -> list[object]:
    """List the rows of a frame with Python's own types, or else the items of any collection."""
    from pandas import DataFrame

    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise InputError(
            "a dataset is a name, a file, a list of questions or rows, or a data frame"
        )
    if not isinstance(data, DataFrame):
        return list(data)
    frame = data.reset_index() if any(data.index.names) else data
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [{k: v.tolist() if hasattr(v, "tolist") else v for k, v in r.items()} for r in records]


def as_frame(rows: Sequence[Any], columns: Sequence[str] | None = None) -> "DataFrame":
    from pandas import DataFrame  # Slow to import, and no command needs it.

    return DataFrame(rows, columns=columns)
