"""Commands that write files, and those that check or redo grades."""

from pathlib import Path
from typing import get_args

import click

from cobeam.analysis.training_sets import TRAINING_SETS
from cobeam.api.export import TABLES, open_rows, write_plot
from cobeam.cli import flags
from cobeam.cli.flags import open_client, option
from cobeam.cli.render.rows import FORMS, print_records, print_rows
from cobeam.cli.render.summary import print_summary
from cobeam.cli.render.terminal import note
from cobeam.plots import KINDS, Plot
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.worker.options import WorkerOptions


@click.command()
@click.argument("run", metavar="RUN|EXPERIMENT")
@option("-o --output", Path, "Write to this file or folder. A .cobeam file holds everything.")
@option("--table", click.Choice(TABLES), "Write this. [default: results; in a folder, all]")
@option(
    "--training", click.Choice(list(TRAINING_SETS)), "Write this training set, as TRL reads it."
)
@option(
    "--format form", click.Choice([*FORMS, "parquet"]), "Write this. [default: by name, or csv]"
)
@flags.connection
def export(
    run: str, output: Path | None, table: str | None, training: str | None, form: str | None
) -> None:
    """Write results and trails as CSV, JSON, JSON Lines or Parquet, or for `cobeam import`.

    An experiment's --table summary has its methods by its datasets, and can go to a .md or a .tex.
    """
    client = open_client()
    if output:
        for path in client.export(run, output, table=table, training=training, format=form):
            note(f"Wrote {path}")
    elif form == "parquet":
        raise InputError("a table is for the terminal, and Parquet for a file: add -o FILE")
    else:
        with client.database.read() as connection:
            columns, rows = open_rows(connection, run, table, training)
            print_rows(columns, rows, form or ("jsonl" if training else "csv"))


@click.command()
@flags.runs
@option("-o --output", Path, "Write to this file.", default="report.html")
@flags.connection
def report(runs: tuple[str, ...], output: Path) -> None:
    """Write one HTML file about RUNS or experiments, with every trail in it. It opens offline."""
    open_client().report(*runs, output=output)
    note(f"Wrote {output}")


@click.command()
@flags.runs
@option("-o --output", Path, "Write to this .png, .pdf or .svg file.", default="plot.png")
@option("--kind", click.Choice(list(KINDS)), "Draw this.", default="budget")
@option("--data", Path, "Write its numbers too, to this .csv, .json or .jsonl file.")
@flags.connection
def plot(runs: tuple[str, ...], output: Path, kind: str, data: Path | None) -> None:
    """Draw a figure of RUNS or experiments, for a paper.

    \b
    budget   Accuracy against tokens. A vote gives a curve, with pass@k as its ceiling.
    capable  The share of steps from models that solve the problem alone (CBS, Figure 3).
    time     Seconds a problem (CBS, Figure 4).
    bands    The judge's prompts and the fallback rate of prune, by bands.
    """
    with open_client().database.snapshot() as connection:
        found = Plot.read(connection, kind, runs)
    for path in filter(None, [output, data]):
        write_plot(found, path)
        note(f"Wrote {path}")
    if found.left_out:
        note(f"Left out {', '.join(found.left_out)}: this plot needs {found.needs}")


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
@option("--tolerance", str, "Accept a number this close, as in 0.01 or 1%.", default="")
@flags.forms()
def grade(file: Path, kind: Kind | None, tolerance: str, form: str) -> None:
    """Grade the rows of FILE, which have `output`, `gold`, and optionally `kind` and `choices`."""
    from cobeam.worker.grading.files import COLUMNS, grade_file

    rows = grade_file(file, kind, tolerance)
    print_rows(COLUMNS, rows, form)
    note(f"{sum(row[-1] == 'correct' for row in rows)} of {len(rows)} correct")


@click.command()
@flags.run
@flags.settings("Change the run's tolerance, grader or grader_prompt.")
@flags.worker
@flags.printing
def regrade(run: str, settings: dict[str, str], options: WorkerOptions, form: str) -> None:
    """Extract, vote and grade a run again. v_earlier_verdicts keeps the earlier verdicts."""
    client = open_client(options)
    changed = client.regrade(run, settings)
    print_summary(client, run, form)
    note(f"{changed} verdicts changed")
