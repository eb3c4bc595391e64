"""Submits an experiment's runs in waves, since one may need the traces or accuracy of another."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cobeam.api.execution import Executor
from cobeam.reasoning.errors import InputError, unknown
from cobeam.scheduler.experiments import is_experiment
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.experiments.schedule import Schedule
from cobeam.scheduler.planning import Catalogue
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


def list_runs(experiment: Experiment) -> list[dict[str, Any]]:
    return [
        {"run": entry.name, "method": entry.spec.method, "models": list(entry.spec.models)}
        | {"traces_from": entry.spec.traces_from, "most_tokens": entry.most_tokens()}
        for entry in experiment.wanted.values()
    ]


def submit_waves(
    executor: Executor, experiment: Experiment
) -> Iterator[tuple[dict[str, int], int]]:
    """Submit the runs that can start, again and again. Give their ids, and how many must wait."""
    with Catalogue() as catalogue:
        schedule = Schedule(experiment, executor.database, catalogue)
        schedule.check()
        while wave := _submit_ready(experiment, schedule, executor):
            yield wave, len(schedule.waiting)


def experiment_table(database: Database, name: str, measure: str) -> list[dict[str, Any]]:
    """Give a row for each arm and dataset of an experiment, which goes by its name or file."""
    if measure not in (measures := (*SHARES, *PER_PROBLEM)):
        raise unknown("measure", measure, measures)
    with database.read() as connection:
        known = experiment_names(connection)
        name = Experiment(Path(name)).name if name not in known and is_experiment(name) else name
        if name not in known:
            raise InputError(f"experiment {name!r} has no runs here yet")
        return measure_cells(connection, name, measure)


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
