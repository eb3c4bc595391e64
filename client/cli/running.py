"""Commands that start, stop and continue runs."""

from collections.abc import Sequence
from typing import Any

import click

from cobeam.api import Client
from cobeam.api.status import read_status
from cobeam.cli.experiment import open_experiment, print_runs, run_experiment, submit_experiment
from cobeam.cli.options import (
    connection_options,
    copy_option,
    device_option,
    dtype_option,
    format_option,
    layout_options,
    models_option,
    offset_option,
    open_client,
    seed_option,
    settings_option,
    together,
    worker_options,
)
from cobeam.cli.render.progress import finish_run
from cobeam.cli.render.status import print_status
from cobeam.cli.render.terminal import counted, note, show_logs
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
        if dry_run:
            return print_runs(experiment, form)
        return run_experiment(open_client(options, create=True), experiment, form)
    client = open_client(options, create=True)
    plan = plan_run(RunSpec(**spec), client.database)
    client.executor.submit(plan, to_work_now=True)
    note(plan.dataset.describe())
    note(f"Run {plan.run.name} is in {client.database}")
    return finish_run(client, plan.run.name, form)


@click.command()
@_spec_options
def submit(form: str, dry_run: bool, only: Sequence[str], **spec: Any) -> None:
    """Enqueue a dataset for `cobeam worker`, and return."""
    show_logs(everything=False)
    if experiment := _experiment(spec, dry_run, only):
        if dry_run:
            return print_runs(experiment, form)
        return submit_experiment(open_client(create=True), experiment, form)
    client = open_client(create=True)
    client.executor.submit(plan := plan_run(RunSpec(**spec), client.database))
    note(plan.dataset.describe())
    return print_status(read_status(client.database, [plan.run.name]), form)


def _experiment(spec: dict[str, Any], dry_run: bool, only: Sequence[str]) -> Experiment | None:
    if is_experiment(spec["dataset"]):
        return open_experiment(spec, only)
    if dry_run or only:
        flag = "--dry-run" if dry_run else "--only"
        raise InputError(f"{flag} is for an experiment file, whose name ends in .yaml")
    if not spec["method"]:
        raise InputError("add --method NAME; `cobeam methods` lists them")
    return None


_going_on = together(
    click.argument("run"),
    click.option("--detach", is_flag=True, help="Leave the work to `cobeam worker`, and return."),
    worker_options,
    format_option,
    connection_options,
)


@click.command()
@click.argument("run")
@format_option
@connection_options
def cancel(run: str, form: str) -> None:
    """Stop a run. What is done stays, and `cobeam resume` goes on from there."""
    client = open_client()
    note(f"Cancelled {counted(client.cancel(run), 'problem')}")
    print_status(read_status(client.database, [run]), form)


@click.command()
@_going_on
def resume(run: str, detach: bool, options: WorkerOptions, form: str) -> None:
    """Go on with a run that was stopped or cancelled, and print the result."""
    client = open_client(options)
    client.resume(run)
    _go_on(client, run, detach, form)


@click.command()
@_going_on
def retry(run: str, detach: bool, options: WorkerOptions, form: str) -> None:
    """Try a run's failed problems again, and print the result."""
    client = open_client(options)
    note(f"Trying {client.retry(run)} failed problems again")
    _go_on(client, run, detach, form)


def _go_on(client: Client, run: str, detach: bool, form: str) -> None:
    if detach:
        print_status(read_status(client.database, [run]), form)
    else:
        show_logs(everything=False)
        finish_run(client, run, form)
