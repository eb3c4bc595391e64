"""`cobeam run` and `cobeam submit` of an experiment file."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from cobeam.api import Client
from cobeam.api.experiments import list_runs, submit_waves
from cobeam.api.status import read_status
from cobeam.cli.render.progress import work_with_progress
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.status import print_status
from cobeam.cli.render.summary import print_experiment
from cobeam.cli.render.terminal import counted, note
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.grid import Experiment

_OVERRIDES = ("name", "limit", "device", "dtype", "priority")


def open_experiment(spec: dict[str, Any], only: Collection[str]) -> Experiment:
    context = click.get_current_context()
    given = {k for k in spec if context.get_parameter_source(k) == ParameterSource.COMMANDLINE}
    if given - {"dataset", *_OVERRIDES} or spec["layout"] != Layout():
        flags = ", ".join(f"--{name}" for name in (*_OVERRIDES, "only"))
        raise InputError(f"an experiment takes {flags}; all else about its runs goes in its file")
    overrides = {key: spec[key] for key in given & {*_OVERRIDES}}
    return Experiment(Path(spec["dataset"]), overrides, only)


def print_runs(experiment: Experiment, form: str) -> None:
    print_records(records := list_runs(experiment), form)
    note(f"{counted(len(records), 'run')}; most_tokens is a ceiling on what one problem generates")


def run_experiment(client: Client, experiment: Experiment, form: str) -> None:
    way_back = f"run the same command, or `cobeam run {shlex.quote(str(experiment.document.path))}`"
    names, waiting = list[str](), 0
    for wave, waiting in submit_waves(client.executor, experiment):
        names += wave
        note(
            f"{experiment.name}: {counted(len(wave), 'run')} now"
            + f", {waiting:,} later" * bool(waiting)
        )
        work_with_progress(client.executor, list(wave.values()), way_back)

    print_experiment(client.database, experiment.name, "accuracy", form)
    short = [
        run["run"] for run in read_status(client.database, names).runs if run["state"] != "done"
    ]
    for name in short:
        causes = [f"{count} failed with {cause}" for cause, count in client.failures(name)]
        note(f"{name} is not complete: {causes[0] if causes else 'it was cancelled'}")
    if short:
        held = counted(waiting, "more run")
        note(f"{held} must wait for these; `cobeam retry RUN`, then run this again")
        raise SystemExit(1)


def submit_experiment(client: Client, experiment: Experiment, form: str) -> None:
    wave, waiting = next(submit_waves(client.executor, experiment), ({}, 0))
    print_status(read_status(client.database, wave), form)
    if waiting:
        note(
            f"{counted(waiting, 'more run')} will need the results of these: submit "
            "again once they are done, or use `cobeam run`, which waits for them"
        )
