"""`cobeam run` and `cobeam submit` of an experiment file."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from cobeam.cli.options import broker_url, open_database
from cobeam.cli.progress import work_with_progress
from cobeam.cli.results import print_experiment
from cobeam.cli.rows import print_records
from cobeam.cli.status import print_status
from cobeam.cli.terminal import counted, note
from cobeam.execution import Executor
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.experiments.schedule import Schedule
from cobeam.scheduler.planning import Catalogue
from cobeam.storage.cells import Cell, place_runs
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import run_ids
from cobeam.storage.summary import failures
from cobeam.worker.options import WorkerOptions

_OVERRIDES = ("name", "limit", "device", "dtype", "priority")


def open_experiment(spec: dict[str, Any], only: Collection[str]) -> Experiment:
    context = click.get_current_context()
    given = {k for k in spec if context.get_parameter_source(k) == ParameterSource.COMMANDLINE}
    if given - {"dataset", *_OVERRIDES} or spec["layout"] != Layout():
        flags = ", ".join(f"--{name}" for name in (*_OVERRIDES, "only"))
        raise InputError(f"an experiment takes {flags}; all else about its runs goes in its file")
    overrides = {key: spec[key] for key in given & {*_OVERRIDES}}
    return Experiment(Path(spec["dataset"]), overrides, only)


def list_runs(experiment: Experiment, form: str) -> None:
    records = [
        {
            "run": entry.name,
            "method": entry.spec.method,
            "models": list(entry.spec.models),
            "traces_from": entry.spec.traces_from,
            "most_tokens": entry.most_tokens(),
        }
        for entry in experiment.wanted.values()
    ]
    print_records(records, form)
    note(f"{counted(len(records), 'run')}; most_tokens is a ceiling on what one problem generates")


def run_experiment(experiment: Experiment, options: WorkerOptions, form: str) -> None:
    """In waves, since a run may need the traces or the accuracy of another."""
    executor = Executor(open_database(create=True), broker_url(), options)
    way_back = f"run the same command, or `cobeam run {shlex.quote(str(experiment.document.path))}`"
    ids: dict[str, int] = {}
    with Catalogue() as catalogue:
        schedule = Schedule(experiment, executor.database, catalogue)
        schedule.check()
        while wave := _submit_ready(experiment, schedule, executor):
            ids |= wave
            later = f", {len(schedule.waiting):,} later" if schedule.waiting else ""
            note(f"{experiment.name}: {counted(len(wave), 'run')} now{later}")
            work_with_progress(executor, list(wave.values()), way_back)
    print_experiment(executor.database, experiment.name, "accuracy", form)
    with executor.database.read() as connection:
        short = {name: i for name, i in ids.items() if run_progress(connection, i).state != "done"}
        for name, run_id in short.items():
            causes = [
                f"{count} failed with {cause}" for cause, count in failures(connection, run_id)
            ]
            note(f"{name} is not complete: {causes[0] if causes else 'it was cancelled'}")
    if short:
        held = counted(len(schedule.waiting), "more run")
        note(f"{held} must wait for these; `cobeam retry RUN`, then run this again")
        raise SystemExit(1)


def submit_experiment(experiment: Experiment, form: str) -> None:
    executor = Executor(open_database(create=True), broker_url(), WorkerOptions())
    with Catalogue() as catalogue:
        schedule = Schedule(experiment, executor.database, catalogue)
        schedule.check()
        print_status(executor.database, _submit_ready(experiment, schedule, executor), form)
    if schedule.waiting:
        note(
            f"{counted(len(schedule.waiting), 'more run')} will need the results of these: submit "
            "again once they are done, or use `cobeam run`, which waits for them"
        )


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
