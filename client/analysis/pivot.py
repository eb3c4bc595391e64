"""Lays an experiment's cells out as in a paper: a row for each arm, a column for each dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

from cobeam.storage.cells import SHARES

Cells = Sequence[Mapping[str, Any]]


def pivot_texts(cells: Cells) -> list[dict[str, Any]]:
    """Write each cell as its mean ± its standard deviation, with a star if it is not complete."""
    rows = _blank_rows(cells, [cell["dataset"] for cell in cells])
    for cell in cells:
        scale = 100 if cell["measure"] in SHARES else 1
        figures = (scale * cell[key] for key in ("mean", "sd") if cell[key] is not None)
        text = " ± ".join(f"{figure:,.1f}" for figure in figures)
        rows[_label(cell)][cell["dataset"]] = text + "*" * (not cell["complete"])
    return list(rows.values())


def pivot_numbers(cells: Cells) -> list[dict[str, Any]]:
    """Give each dataset a column for the mean and one for the standard deviation."""
    columns = [name for cell in cells for name in (cell["dataset"], f"{cell['dataset']} sd")]
    rows = _blank_rows(cells, columns)
    for cell in cells:
        row = rows[_label(cell)]
        row |= {cell["dataset"]: cell["mean"], f"{cell['dataset']} sd": cell["sd"]}
        row["complete"] = row.get("complete", True) and cell["complete"]
    return list(rows.values())


def caption(cells: Cells) -> str:
    measure = cells[0]["measure"]
    unit = "%" if measure in SHARES else "a problem"
    partial = "; * marks runs that are not complete" * (not all(c["complete"] for c in cells))
    return f"{measure} ({unit}): mean ± standard deviation over seeds{partial}"


def _blank_rows(cells: Cells, columns: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {label: {"method": label, **dict.fromkeys(columns)} for label in map(_label, cells)}


def _label(cell: Mapping[str, Any]) -> str:
    remarks = {
        "upper bound": cell["upper_bound"],
        "model-graded": cell["grader"] and cell["measure"] == "accuracy",
        "replayed": cell["replayed"] and cell["measure"] in ("seconds", "computed_tokens"),
    }
    return str(cell["arm"]) + "".join(f" ({text})" for text, holds in remarks.items() if holds)
