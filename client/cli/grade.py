"""`cobeam grade` and `cobeam regrade`."""

from pathlib import Path
from typing import get_args

import click

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.results import print_summary
from cobeam.cli.rows import print_rows
from cobeam.cli.terminal import note
from cobeam.reasoning.answers import Kind


@click.command()
@click.argument("file", type=Path)
@click.option("--kind", type=click.Choice(get_args(Kind)), help="Of every row, over its own.")
@format_option
def grade(file: Path, kind: Kind | None, form: str) -> None:
    """Grade the rows of FILE, which have `output`, `gold`, and optionally `kind` and `choices`."""
    from cobeam.worker.grading.files import grade_file

    rows = grade_file(file, kind)
    print_rows(["id", "kind", "answer", "gold", "verdict"], rows, form)
    note(f"{sum(row[-1] == 'correct' for row in rows)} of {len(rows)} correct")


@click.command()
@click.argument("run")
@format_option
@connection_options
def regrade(run: str, form: str) -> None:
    """Extract, vote and grade a run again. v_earlier_verdicts keeps the earlier verdicts."""
    from cobeam.worker.grading.regrading import regrade_run

    database = open_database()
    run_id, changed = regrade_run(database, run)
    print_summary(database, run_id, form)
    note(f"{changed} verdicts changed")
