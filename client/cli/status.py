"""`cobeam status`."""

from collections.abc import Mapping
from dataclasses import asdict

import click

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.rows import print_records
from cobeam.cli.terminal import note
from cobeam.storage.database import Database
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import find_run, load_run, run_ids


@click.command()
@click.argument("run", required=False)
@format_option
@connection_options
def status(run: str | None, form: str) -> None:
    """Show how far one run, or every run, has come."""
    database = open_database()
    with database.read() as connection:
        ids = {run: find_run(connection, run)} if run else run_ids(connection)
    if not ids:
        note(f"{database} has no runs yet")
    print_status(database, ids, form)


def print_status(database: Database, ids: Mapping[str, int], form: str) -> None:
    with database.read() as connection:
        runs = {name: run_progress(connection, run_id) for name, run_id in ids.items()}
        oracles = {name for name, run_id in ids.items() if load_run(connection, run_id).upper_bound}
    records = [
        {"run": name, "state": progress.state, "problems": progress.total, **asdict(progress)}
        | ({"upper_bound": name in oracles} if oracles else {})
        for name, progress in runs.items()
    ]
    print_records(records, form)
