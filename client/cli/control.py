"""`cobeam cancel`, `cobeam resume` and `cobeam retry`."""

from collections.abc import Callable

import click
from sqlalchemy import Connection

from cobeam.cli.options import (
    broker_url,
    connection_options,
    format_option,
    open_database,
    together,
)
from cobeam.cli.progress import see_through
from cobeam.cli.status import print_status
from cobeam.cli.terminal import counted, note, show_logs
from cobeam.cli.worker import worker_options
from cobeam.execution import Executor
from cobeam.storage import jobs
from cobeam.storage.database import Database
from cobeam.storage.runs import find_run
from cobeam.worker.options import WorkerOptions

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
    database = open_database()
    run_id, count = _change(database, run, jobs.cancel)
    note(f"Cancelled {counted(count, 'problem')}")
    print_status(database, {run: run_id}, form)


@click.command()
@_going_on
def resume(run: str, detach: bool, options: WorkerOptions, form: str) -> None:
    """Go on with a run that was stopped or cancelled, and print the result."""
    executor = Executor(open_database(), broker_url(), options)
    run_id, _ = _change(executor.database, run, jobs.resume)
    _go_on(executor, run_id, run, detach, form)


@click.command()
@_going_on
def retry(run: str, detach: bool, options: WorkerOptions, form: str) -> None:
    """Try a run's failed problems again, and print the result."""
    executor = Executor(open_database(), broker_url(), options)
    run_id, count = _change(executor.database, run, jobs.retry)
    note(f"Trying {count} failed problems again")
    _go_on(executor, run_id, run, detach, form)


def _change(
    database: Database, name: str, transition: Callable[[Connection, int], int]
) -> tuple[int, int]:
    with database.write() as connection:
        run_id = find_run(connection, name)
        return run_id, transition(connection, run_id)


def _go_on(executor: Executor, run_id: int, name: str, detach: bool, form: str) -> None:
    if detach:
        print_status(executor.database, {name: run_id}, form)
    else:
        show_logs(everything=False)
        see_through(executor, run_id, name, form)
