"""Commands that operate a node or a cluster."""

from functools import partial

import click

from cobeam.api.diagnosis import diagnose
from cobeam.api.status import read_status
from cobeam.cli.options import (
    broker_url,
    connection_options,
    database_url,
    format_option,
    open_client,
    worker_options,
)
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.status import print_status, watch_status
from cobeam.cli.render.terminal import note, show_logs
from cobeam.worker.options import WorkerOptions


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="ID[@DEVICE]",
    help="Hold this model, and serve only runs on the models held. [default: load what is needed]",
)
@worker_options
@connection_options
def worker(models: tuple[str, ...], options: WorkerOptions) -> None:
    """Hold models and serve the queue until stopped."""
    show_logs(everything=True)
    try:
        open_client(options, create=True).serve(*models)
    except KeyboardInterrupt:
        note("Stopped")


@click.command()
@click.argument("run", required=False)
@click.option("--watch", is_flag=True, help="Keep it up to date until no work is left.")
@click.option("--workers", "list_workers", is_flag=True, help="A row for each live worker instead.")
@format_option
@connection_options
def status(run: str | None, watch: bool, list_workers: bool, form: str) -> None:
    """Show how far one run, or every run, has come, and who is working."""
    database = open_client().database
    look = partial(read_status, database, [run] if run else None)
    found = look()
    if list_workers:
        return print_records(found.workers, form)
    if not found.runs:
        note(f"{database} has no runs yet")
    return watch_status(found, look, form) if watch else print_status(found, form)


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="ID[@DEVICE]",
    help="[default: those of the waiting runs]",
)
@format_option
@connection_options
def doctor(models: tuple[str, ...], form: str) -> None:
    """Check the database, schema, broker, devices, and whether the models fit. Changes nothing."""
    records = diagnose(database_url(), broker_url(), models)
    print_records(records, form)
    if not all(record["ok"] for record in records):
        raise SystemExit(1)


@click.command()
@connection_options
def migrate() -> None:
    """Create the database's schema or bring it up to date, as `run` and `worker` would."""
    database = open_client(create=True).database
    note(f"{database} has schema {database.revision()}")
