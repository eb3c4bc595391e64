"""`cobeam runs` and `cobeam delete`."""

import click

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.rows import print_records
from cobeam.cli.terminal import counted, note
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import delete_run, find_run
from cobeam.storage.summary import list_runs


@click.command()
@format_option
@connection_options
def runs(form: str) -> None:
    """List the runs, oldest first."""
    database = open_database()
    with database.read() as connection:
        records = list_runs(connection)
    print_records(records, form)
    if not records:
        note(f"{database} has no runs yet")


@click.command()
@click.argument("run")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@connection_options
def delete(run: str, yes: bool) -> None:
    """Remove a run, with its results and trails, for good."""
    database = open_database()
    with database.read() as connection:
        run_id = find_run(connection, run)
        done = run_progress(connection, run_id).done
    if not yes:
        question = f"Delete run {run!r} and its {counted(done, 'result')}?"
        click.confirm(question, abort=True, err=True)
    with database.write() as connection:
        delete_run(connection, run_id)
    note(f"Deleted {run}")
