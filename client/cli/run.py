"""`cobeam run` and `cobeam submit`."""

import time
from typing import Any

import click

from cobeam.cli.datasets import copy_option, layout_options
from cobeam.cli.options import (
    broker_url,
    capacity_options,
    connection_options,
    device_option,
    format_option,
    open_database,
    settings_option,
    together,
)
from cobeam.cli.progress import watching
from cobeam.cli.results import print_summary
from cobeam.cli.status import print_status
from cobeam.cli.terminal import note, show_logs
from cobeam.reasoning.errors import first_line
from cobeam.scheduler.planning import Plan, plan_run
from cobeam.scheduler.spec import RunSpec
from cobeam.scheduler.submission import find_same_run, store_run
from cobeam.storage.database import Database
from cobeam.storage.progress import run_progress
from cobeam.worker.options import WorkerOptions

_spec_options = together(
    click.argument("dataset", required=False),
    click.option("--method", required=True, help="See `cobeam methods`."),
    click.option(
        "--model", "models", multiple=True, metavar="ID", help="A hub id or folder; repeatable."
    ),
    copy_option,
    click.option("--traces-from", metavar="RUN", help="Replay its traces instead of a dataset."),
    click.option("--unseen-by", metavar="JUDGE", help="Skip the problems that it was trained on."),
    click.option("--name", help="The run's name. The same command and name continue a run."),
    click.option("--limit", type=click.IntRange(1), help="Take at most this many problems."),
    click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many first."),
    click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, show_default=True),
    settings_option("A setting; see `cobeam methods METHOD`."),
    device_option,
    click.option(
        "--dtype",
        type=click.Choice(["float32", "bfloat16", "float16"]),
        help="[default: bfloat16 where the device has it, else float32]",
    ),
    click.option(
        "--priority", type=click.IntRange(-1000, 1000), default=0, help="Higher runs first."
    ),
    layout_options,
    format_option,
    connection_options,
)


@click.command()
@_spec_options
@capacity_options
def run(form: str, in_flight: int, cache_bytes: int | None, **spec: Any) -> None:
    """Enqueue a dataset, work through it, and print the result.

    DATASET is a benchmark's name, a file or hf:ID. Without a broker the work is done in this
    process; with one, by the workers on it.
    """
    show_logs(everything=False)
    database = open_database()
    plan = plan_run(RunSpec(**spec), database)
    try:
        if url := broker_url():
            run_id = _enqueue(database, plan, url)
            with watching(database, run_id) as unfinished:
                while unfinished():
                    time.sleep(1)
        else:
            options = WorkerOptions(in_flight=in_flight, cache_bytes=cache_bytes)
            run_id = _work_here(database, plan, options)
    except KeyboardInterrupt:
        note(f"Stopped. To go on, repeat the command with --name {plan.run.name}")
        raise SystemExit(1) from None
    if print_summary(database, run_id, form)["failed"]:
        raise SystemExit(1)


@click.command()
@_spec_options
def submit(form: str, **spec: Any) -> None:
    """Enqueue a dataset for `cobeam worker`, and return."""
    show_logs(everything=False)
    database = open_database()
    plan = plan_run(RunSpec(**spec), database)
    url = broker_url()
    run_id = _enqueue(database, plan, url) if url else store_run(database, plan)
    print_status(database, {plan.run.name: run_id}, form)


def _enqueue(database: Database, plan: Plan, url: str) -> int:
    from cobeam.scheduler.broker import BROKER_ERRORS, Broker
    from cobeam.scheduler.reconciler import refill

    broker, queue = Broker(url), plan.run.ensemble.queue
    try:
        broker.length(queue)  # A wrong URL is found out before anything is stored.
        run_id = store_run(database, plan)
        refill(database, broker, queue)
    except BROKER_ERRORS as error:
        raise click.ClickException(f"cannot use the broker: {first_line(error)}") from error
    note(f"Enqueued run {plan.run.name}")
    return run_id


def _work_here(database: Database, plan: Plan, options: WorkerOptions) -> int:
    from cobeam.scheduler.broker import Broker
    from cobeam.worker.service import Worker

    with database.read() as connection:
        earlier = find_same_run(connection, plan.run)
        if earlier and not run_progress(connection, earlier).left:
            return earlier
    worker = Worker(database, Broker(None), options)
    worker.shelf.load(plan.run.ensemble)  # Weights that will not load leave no run behind.
    run_id = store_run(database, plan)
    note(plan.dataset.describe())
    note(f"{'Continuing' if earlier else 'Starting'} run {plan.run.name} in {database}")
    with watching(database, run_id) as unfinished:
        worker.serve(unfinished, only_run=run_id)
    return run_id
