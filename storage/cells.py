"""The table of an experiment: which run stands where, and each cell's mean over seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from cobeam.storage import tables
from cobeam.storage.summary import summarise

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


def experiment_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(tables.Cell.experiment).distinct()))


def measure_cells(connection: Connection, experiment: str, measure: str) -> list[dict[str, Any]]:
    query = select(tables.Cell).where(tables.Cell.experiment == experiment)
    by_cell = defaultdict(list)
    for cell in connection.execute(query.order_by(tables.Cell.position)).all():
        by_cell[cell.arm, cell.dataset].append(summarise(connection, cell.run_id))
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
            }
        )
    return records
