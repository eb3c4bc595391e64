"""Submits an experiment's runs in waves, since one may need the traces or accuracy of another."""

from collections.abc import Iterator
from typing import Any

from cobeam.analysis.selection import experiment_named
from cobeam.api.execution import Executor
from cobeam.reasoning.errors import InputError, unknown
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.experiments.schedule import Schedule
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.storage.cells import (
    PER_PROBLEM,
    SHARES,
    Cell,
    experiment_names,
    measure_cells,
    place_runs,
)
from cobeam.storage.database import Database
from cobeam.storage.runs import run_ids


def submit_waves(
    executor: Executor, experiment: Experiment
) -> Iterator[tuple[dict[str, int], int]]:
    """Submit the runs that can start, again and again. Give their ids, and how many must wait."""
    with Catalogue() as catalogue:
        schedule = Schedule(experiment, executor.database, catalogue)
        schedule.check()
        while wave := _submit_ready(experiment, schedule, executor):
            yield wave, len(schedule.waiting)


def experiment_table(
    database: Database, name: str, measure: str, by: str | None = None
) -> list[dict[str, Any]]:
    """Give a row for each arm and dataset of an experiment, which goes by its name or file."""
    if measure not in (measures := (*SHARES, *PER_PROBLEM)):
        raise unknown("measure", measure, measures)
    if by and measure != "accuracy":
        raise InputError("--by slices an experiment's accuracy alone; leave out --measure")
    with database.read() as connection:
        own = name if name in experiment_names(connection) else experiment_named(connection, name)
        if not own:
            raise InputError(f"experiment {name!r} has no runs here yet")
        return measure_cells(connection, own, measure, by)


def _submit_ready(experiment: Experiment, schedule: Schedule, executor: Executor) -> dict[str, int]:
    wave = {entry.name: executor.submit(plan) for entry, plan in schedule.take_ready()}
    with executor.database.write() as connection:
        ids = run_ids(connection)
        cells = [
            Cell(ids[name], entry.arm, entry.dataset, position)
            for position, (name, entry) in enumerate(experiment.entries.items())
            if name in ids
        ]
        place_runs(connection, experiment.name, cells)
    return wave
