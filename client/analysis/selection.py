"""Finds the runs that names stand for: a run's own, or an experiment's name or file."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.experiments import is_experiment
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.storage.cells import cells_of, experiment_names
from cobeam.storage.runs import find_run, run_ids


def experiment_named(connection: Connection, name: str) -> str | None:
    """Give the stored experiment that a name or a file stands for; None if it is a run's name."""
    if name in run_ids(connection):
        return None
    known = experiment_names(connection)
    if name in known or not is_experiment(name):
        return name if name in known else None
    if (own := Experiment(Path(name)).name) not in known:
        raise InputError(f"experiment {own!r} has no runs here yet")
    return own


def runs_named(connection: Connection, names: Iterable[str]) -> list[str]:
    """List the runs, each once, with those of an experiment in its place."""
    by_id, found = {run_id: name for name, run_id in run_ids(connection).items()}, []
    for name in names:
        if experiment := experiment_named(connection, name):
            found += [by_id[cell.run_id] for cell in cells_of(connection, experiment)]
        else:
            find_run(connection, name)
            found.append(name)
    return list(dict.fromkeys(found))
