"""The table of an experiment: which run stands where, and each cell's mean over seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from cobeam.storage import tables
from cobeam.storage.slices import NoSuchColumnError
from cobeam.storage.summary import summarise, summarise_by

SHARES = ("accuracy", "fallback_rate", "purity", "saved_share", "net_saved_share", "lock_in")
PER_PROBLEM = (
    "seconds",
    "distinct_tokens",
    "generated_tokens",
    "scored_tokens",
    "computed_tokens",
    "judge_prompts",
    "judge_tokens",
)


@dataclass(frozen=True)
class Cell:
    run_id: int
    arm: str
    dataset: str
    position: int


def place_runs(connection: Connection, experiment: str, cells: Sequence[Cell]) -> None:
    """Replace an experiment's table. Runs that have left its file stay in the database."""
    connection.execute(delete(tables.Cell).where(tables.Cell.experiment == experiment))
    for cell in cells:
        connection.execute(insert(tables.Cell).values(experiment=experiment, **asdict(cell)))


def move_cells(connection: Connection, run_ids: Sequence[int], experiment: str | None) -> None:
    """Put these runs' cells into another experiment, or into none."""
    change = (
        update(tables.Cell).values(experiment=experiment) if experiment else delete(tables.Cell)
    )
    connection.execute(change.where(tables.Cell.run_id.in_(run_ids)))


def experiment_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(tables.Cell.experiment).distinct()))


def cells_of(connection: Connection, experiment: str) -> list[Cell]:
    query = select(tables.Cell).where(tables.Cell.experiment == experiment)
    rows = connection.execute(query.order_by(tables.Cell.position, tables.Cell.run_id))
    return [Cell(row.run_id, row.arm, row.dataset, row.position) for row in rows]


def measure_cells(
    connection: Connection, experiment: str, measure: str, by: str | None = None
) -> list[dict[str, Any]]:
    """Give a row for each arm and dataset or, `by` a column, for each of its values in them."""
    by_cell, lacking = defaultdict(list), None
    for cell in cells_of(connection, experiment):
        summary = summarise(connection, cell.run_id)
        if by is None:
            by_cell[cell.arm, cell.dataset].append(summary)
            continue
        try:
            for part in summarise_by(connection, cell.run_id, by):
                label = f"{cell.dataset}: {part['value'] or '(none)'}"
                by_cell[cell.arm, label].append(summary | {"accuracy": part["accuracy"]})
        except NoSuchColumnError as error:  # Another of its datasets may have it.
            lacking = error
    if lacking and not by_cell:
        raise lacking
    records = []
    for (arm, dataset), runs in by_cell.items():
        values = [
            run[measure] / (run["done"] if measure in PER_PROBLEM else 1)
            for run in runs
            if run["done"] and run[measure] is not None
        ]
        records.append(
            {
                "arm": arm,
                "dataset": dataset,
                "measure": measure,
                "mean": fmean(values) if values else None,
                "sd": stdev(values) if len(values) > 1 else None,
                "seeds": len(values),
                "complete": all(run["done"] == run["problems"] for run in runs),
                "upper_bound": runs[0]["upper_bound"],
                "replayed": runs[0]["replayed"],
                "models": runs[0]["models"],
                "grader": runs[0]["grader"],
            }
        )
    return records
