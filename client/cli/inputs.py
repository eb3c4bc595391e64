"""Commands about what goes into a run: datasets, methods, and what was made elsewhere."""

import shlex
from pathlib import Path

import click

from cobeam.analysis.status import read_status
from cobeam.api import listings
from cobeam.cli import flags
from cobeam.cli.flags import open_client, option
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.status import print_status
from cobeam.cli.render.terminal import note
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.planning import check_name
from cobeam.scheduler.trace_import import import_traces
from cobeam.storage.archive import open_archive

_TABLE_ROWS = 10


@click.group()
def datasets() -> None:
    """List the benchmarks, or see how a dataset is read."""


@datasets.command("list")
@flags.forms()
def list_benchmarks(form: str) -> None:
    """List the benchmarks that go by name."""
    print_records(listings.list_benchmarks(), form)


@datasets.command()
@click.argument("dataset")
@flags.copy
@option(
    "--limit", click.IntRange(1), f"Show this many. [default: {_TABLE_ROWS} in a table, or all]"
)
@flags.layout
@flags.forms()
def preview(dataset: str, copy: Path | None, limit: int | None, layout: Layout, form: str) -> None:
    """Show the problems of DATASET: a benchmark, a file, or hf:ID."""
    found = read_dataset(dataset, copy, layout)
    most = limit or (_TABLE_ROWS if form == "table" else None)
    print_records(listings.list_problems(found, most), form)
    note(found.describe())


@click.group()
def traces() -> None:
    """Bring in traces that were written elsewhere."""


@traces.command("import")
@click.argument("file", type=Path)
@option("--name", str, "Store them as this run.", required=True)
@flags.layout
@flags.printing
def import_file(file: Path, name: str, layout: Layout, form: str) -> None:
    """Store FILE's traces for replay with `cobeam run --traces-from NAME`.

    FILE is JSON Lines, gzipped if it ends in .gz. Each line has `question` and `traces`, and may
    have `id`, `answer` and `kind`. Each trace has `text`, and may have `model` and `correct`.
    In place of `text` it can have `tokens`, `answer` and, after every `probe_every` tokens of
    its line, `probes`.
    """
    database = open_client(create=True).database
    import_traces(database, file, name, layout)
    print_status(read_status(database, [name]), form)
    note(
        f"Replay them with: cobeam run --traces-from {shlex.quote(name)} --method self-consistency"
    )


@click.command("import")
@click.argument("file", type=Path)
@option("--name", str, "Store its run or experiment under this name.")
@flags.printing
def import_archive(file: Path, name: str | None, form: str) -> None:
    """Store the runs of a FILE from `cobeam export NAME -o FILE.cobeam`: all of them, or none."""
    with open_archive(file) as archive:  # A damaged file must not even create a database.
        database = open_client(create=True).database
        names = archive.import_into(database, name and check_name(name))
    print_status(read_status(database, names), form)


@click.command()
@click.argument("method", required=False)
@flags.forms()
def methods(method: str | None, form: str) -> None:
    """List the methods, or the settings of one with their defaults for a few-shot prompt."""
    print_records(listings.list_methods(method), form)
