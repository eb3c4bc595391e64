"""`cobeam run` and `cobeam submit`."""

from collections.abc import Sequence
from typing import Any

import click

from cobeam.cli.datasets import copy_option, layout_options
from cobeam.cli.experiment import list_runs, open_experiment, run_experiment, submit_experiment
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
    together,
)
from cobeam.cli.progress import see_through
from cobeam.cli.status import print_status
from cobeam.cli.terminal import note, show_logs
from cobeam.cli.worker import worker_options
from cobeam.execution import Executor
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.experiments import is_experiment
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.planning import plan_run
from cobeam.scheduler.spec import RunSpec
from cobeam.worker.options import WorkerOptions

_spec_options = together(
    click.argument("dataset", required=False),
    click.option("--method", help="See `cobeam methods`."),
    models_option,
    copy_option,
    click.option("--traces-from", metavar="RUN", help="Replay its traces instead of a dataset."),
    click.option("--unseen-by", metavar="JUDGE", help="Skip the problems that it was trained on."),
    click.option("--name", help="The run's name. The same command and name continue a run."),
    click.option("--limit", type=click.IntRange(1), help="Take at most this many problems."),
    offset_option,
    seed_option,
    settings_option("A setting; see `cobeam methods METHOD`."),
    device_option,
    dtype_option,
    click.option(
        "--priority", type=click.IntRange(-1000, 1000), default=0, help="Higher runs first."
    ),
    click.option("--dry-run", is_flag=True, help="Check an experiment file and list its runs."),
    click.option(
        "--only",
        multiple=True,
        metavar="PART",
        help="Of an experiment, the runs with this part in their name, such as gsm8k/cbs.",
    ),
    layout_options,
    format_option,
    connection_options,
)


@click.command()
@_spec_options
@worker_options
def run(form: str, dry_run: bool, only: Sequence[str], options: WorkerOptions, **spec: Any) -> None:
    """Enqueue a dataset, work through it, and print the result.

    DATASET is a benchmark's name, a file, hf:ID, or an experiment (.yaml). Without a broker the
    work is done in this process; with one, by the workers on it.
    """
    show_logs(everything=False)
    if experiment := _experiment(spec, dry_run, only):
        return list_runs(experiment, form) if dry_run else run_experiment(experiment, options, form)
    executor = Executor(open_database(create=True), broker_url(), options)
    plan = plan_run(RunSpec(**spec), executor.database)
    run_id = executor.submit(plan, to_work_now=True)
    note(plan.dataset.describe())
    note(f"Run {plan.run.name} is in {executor.database}")
    return see_through(executor, run_id, plan.run.name, form)


@click.command()
@_spec_options
def submit(form: str, dry_run: bool, only: Sequence[str], **spec: Any) -> None:
    """Enqueue a dataset for `cobeam worker`, and return."""
    show_logs(everything=False)
    if experiment := _experiment(spec, dry_run, only):
        return list_runs(experiment, form) if dry_run else submit_experiment(experiment, form)
    executor = Executor(open_database(create=True), broker_url(), WorkerOptions())
    plan = plan_run(RunSpec(**spec), executor.database)
    run_id = executor.submit(plan)
    note(plan.dataset.describe())
    return print_status(executor.database, {plan.run.name: run_id}, form)


def _experiment(spec: dict[str, Any], dry_run: bool, only: Sequence[str]) -> Experiment | None:
    if is_experiment(spec["dataset"]):
        return open_experiment(spec, only)
    if dry_run or only:
        flag = "--dry-run" if dry_run else "--only"
        raise InputError(f"{flag} is for an experiment file, whose name ends in .yaml")
    if not spec["method"]:
        raise InputError("add --method NAME; `cobeam methods` lists them")
    return None
