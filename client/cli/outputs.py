"""Commands that write files, and those that check or redo grades."""

from pathlib import Path
from typing import get_args

import click

from cobeam.cli import flags
from cobeam.cli.flags import open_client, option
from cobeam.cli.render.rows import FORMS, print_records, print_rows
from cobeam.cli.render.summary import print_summary
from cobeam.cli.render.terminal import note
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.storage.view_rows import ORDERS


@click.command()
@flags.run
@option("-o --output", Path, "Write one table to this file, or them all to this folder.")
@option("--table", click.Choice(list(ORDERS)), "Write this. [default: results; in a folder, all]")
@option(
    "--format form", click.Choice([*FORMS, "parquet"]), "Write this. [default: by name, or csv]"
)
@flags.connection
def export(run: str, output: Path | None, table: str | None, form: str | None) -> None:
    """Write a run's results and trails as CSV, JSON, JSON Lines or Parquet."""
    client = open_client()
    if output:
        for path in client.export(run, output, table=table, format=form):
            note(f"Wrote {path}")
    elif form == "parquet":
        raise InputError("a table is for the terminal, and Parquet for a file: add -o FILE")
    else:
        with client.view(run, table or "results") as view:
            print_rows(view.columns, view, form or "csv")


@click.command()
@flags.runs
@option("-o --output", Path, "Write to this file.", default="report.html")
@flags.connection
def report(runs: tuple[str, ...], output: Path) -> None:
    """Write one HTML file about RUNS, with every trail in it. It opens offline."""
    open_client().report(*runs, output=output)
    note(f"Wrote {output}")


@click.command()
@flags.run
@flags.printing
def verify(run: str, form: str) -> None:
    """Work a run's scores, beams, quotas, clusters, votes and grades out again from its rows."""
    checked = open_client().verify(run)
    print_records([{"column": name, "checked": checked[name]} for name in sorted(checked)], form)
    note(f"All {checked.total():,} values of {run} follow from its other rows")


@click.command()
@click.argument("file", type=Path)
@option("--kind", click.Choice(get_args(Kind)), "Take every row as of this kind, over its own.")
@flags.forms()
def grade(file: Path, kind: Kind | None, form: str) -> None:
    """Grade the rows of FILE, which have `output`, `gold`, and optionally `kind` and `choices`."""
    from cobeam.worker.grading.files import COLUMNS, grade_file

    rows = grade_file(file, kind)
    print_rows(COLUMNS, rows, form)
    note(f"{sum(row[-1] == 'correct' for row in rows)} of {len(rows)} correct")


@click.command()
@flags.run
@flags.printing
def regrade(run: str, form: str) -> None:
    """Extract, vote and grade a run again. v_earlier_verdicts keeps the earlier verdicts."""
    client = open_client()
    changed = client.regrade(run)
    print_summary(client, run, form)
    note(f"{changed} verdicts changed")
