"""`cobeam calibrate`."""

import shlex
from dataclasses import asdict, replace
from typing import Any

import click

from cobeam.analysis.calibration import Member, load_trial, rate_members
from cobeam.cli.datasets import copy_option, layout_options
from cobeam.cli.options import (
    broker_url,
    connection_options,
    device_option,
    dtype_option,
    format_option,
    models_option,
    offset_option,
    open_database,
    seed_option,
    settings_option,
)
from cobeam.cli.progress import work_with_progress
from cobeam.cli.rows import print_records
from cobeam.cli.terminal import note, show_logs
from cobeam.cli.worker import worker_options
from cobeam.execution import Executor
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.methods.auto import AutoSettings
from cobeam.scheduler.planning import Catalogue, Plan, check_models, plan_run
from cobeam.scheduler.spec import RunSpec
from cobeam.scheduler.submission import fingerprint
from cobeam.storage.database import Database
from cobeam.storage.progress import run_progress
from cobeam.worker.options import WorkerOptions

_TRACES = 4
_FEWEST_PROBLEMS = 10


@click.command()
@click.argument("dataset")
@models_option
@copy_option
@click.option("--limit", type=click.IntRange(1), default=40, show_default=True, help="Problems.")
@offset_option
@seed_option
@settings_option(f"A setting of self-consistency. [default: traces={_TRACES}]")
@device_option
@dtype_option
@layout_options
@format_option
@connection_options
@worker_options
def calibrate(form: str, options: WorkerOptions, settings: dict[str, str], **spec: Any) -> None:
    """Choose and weigh the models for `auto`, on problems with gold answers.

    Each model samples traces in a run of its own, which the same command finds again. Use
    problems like those that you will run, and not the same ones.
    """
    show_logs(everything=False)
    executor = Executor(open_database(create=True), broker_url(), options)
    sampling = RunSpec(method="self-consistency", settings={"traces": _TRACES, **settings}, **spec)
    plans = _plan_runs(sampling, executor.database)
    note(plans[0].dataset.describe())
    ids = {plan.run.name: executor.submit(plan) for plan in plans}
    work_with_progress(executor, list(ids.values()), "run the same command")
    with executor.database.read() as connection:
        for name, run_id in ids.items():
            if run_progress(connection, run_id).state != "done":
                advice = f"`cobeam retry {name}`, then run this again"
                raise click.ClickException(f"run {name} is not complete; {advice}")
        trials = [load_trial(connection, run_id) for run_id in ids.values()]
    if not any(trial.right for trial in trials):
        advice = f"see `cobeam results {trials[0].run}`"
        raise click.ClickException(f"no trace is right, so there is nothing to learn; {advice}")
    members = rate_members(trials, only_best=plans[0].run.settings["chat"])  # A chat has one model.
    print_records(list(map(asdict, members)), form)
    flags = shlex.join(_flags(members, settings))
    note(f"To use this: cobeam run DATASET --method=auto {flags}")


def _plan_runs(spec: RunSpec, database: Database) -> list[Plan]:
    """A run is named after all that decides its traces."""
    check_models(find_method("auto"), spec.models, replay=False)
    with Catalogue() as catalogue:
        plans = [plan_run(replace(spec, models=[m]), database, catalogue) for m in spec.models]
    graded = sum(problem.gold is not None for problem in plans[0].problems)
    if graded < _FEWEST_PROBLEMS:
        needed = f"at least {_FEWEST_PROBLEMS} problems with gold answers"
        raise InputError(f"calibration needs {needed}, not {graded}")
    return [replace(p, run=replace(p.run, name=f"calibrate-{fingerprint(p.run)}")) for p in plans]


def _flags(members: list[Member], settings: dict[str, str]) -> list[str]:
    """With the settings that the traces were written under."""
    kept = [member for member in members if member.kept]
    trust = {"trust": ",".join(f"{member.trust:g}" for member in kept)} if len(kept) > 1 else {}
    shared = {k: v for k, v in settings.items() if k in AutoSettings.model_fields and k != "traces"}
    return [
        *(f"--model={member.model}" for member in kept),
        *(f"--set={key}={value}" for key, value in (trust | shared).items()),
    ]
