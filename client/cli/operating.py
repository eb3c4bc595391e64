"""Commands that operate a node or a cluster."""

from contextlib import suppress
from functools import partial
from threading import Event
from urllib.parse import urlsplit

import click

from cobeam.analysis.status import read_status
from cobeam.api.diagnosis import diagnose
from cobeam.cli import flags
from cobeam.cli.flags import open_client, option
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.status import print_status, watch_status
from cobeam.cli.render.terminal import note, show_logs
from cobeam.reasoning.errors import InputError
from cobeam.storage.database import DEFAULT_URL
from cobeam.worker.options import WorkerOptions


@click.command()
@flags.models("Hold this model, and serve only runs on those held.", "ID[@DEVICE]")
@flags.worker
@flags.connection
def worker(models: tuple[str, ...], options: WorkerOptions) -> None:
    """Hold models and serve the queue until stopped."""
    show_logs(everything=True)
    try:
        open_client(options, create=True).serve(*models)
    except KeyboardInterrupt:
        note("Stopped")


@click.command()
@click.argument("run", required=False)
@option("--watch", bool, "Keep it up to date until no work is left.")
@option("--workers list_workers", bool, "Print a row for each live worker instead.")
@option("--problems", bool, "Print a row for each running problem instead.")
@flags.printing
def status(run: str | None, watch: bool, list_workers: bool, problems: bool, form: str) -> None:
    """Show how far one run, or every run, has come, and who is working."""
    database = open_client().database
    look = partial(read_status, database, [run] if run else None)
    found = look()
    if list_workers or problems:
        return print_records(found.workers if list_workers else found.problems, form)
    if not found.runs:
        note(f"{database} has no runs yet")
    return watch_status(found, look, form) if watch else print_status(found, form)


@click.command()
@click.argument("runs", nargs=-1)
@option("--port", click.IntRange(0, 65535), "Listen on this port. [default: a free one]")
@flags.connection
def view(runs: tuple[str, ...], port: int | None) -> None:
    """Serve a live, read-only page about RUNS or experiments, or about every run, until stopped."""
    client = open_client()
    if client.database.is_blank:
        raise InputError(f"there is no database at {client.database}; start a run first")
    with client.live_view(*runs, port=port or 0) as address, suppress(KeyboardInterrupt):
        print(address, flush=True)
        own = urlsplit(address).port
        note(f"That address is the key. From another machine: ssh -L {own}:127.0.0.1:{own} HOST")
        Event().wait()


@click.command()
@flags.models("Size this model, and not those of the waiting runs.", "ID[@DEVICE]")
@flags.printing
def doctor(models: tuple[str, ...], form: str) -> None:
    """Check the database, schema, broker and devices, and whether the models fit."""
    records = diagnose(flags.url_of("db") or DEFAULT_URL, flags.url_of("broker"), models)
    print_records(records, form)
    if not all(record["ok"] for record in records):
        raise SystemExit(1)


@click.command()
@flags.connection
def migrate() -> None:
    """Create the database's schema or bring it up to date, as `run` and `worker` would."""
    database = open_client(create=True).database
    note(f"{database} has schema {database.revision()}")
