"""`cobeam traces import`."""

import shlex
from pathlib import Path

import click

from cobeam.cli.datasets import layout_options
from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.status import print_status
from cobeam.cli.terminal import note
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.trace_import import import_traces


@click.group()
def traces() -> None:
    """Bring in traces that were written elsewhere."""


@traces.command("import")
@click.argument("file", type=Path)
@click.option("--name", required=True, help="The run to store them as.")
@layout_options
@format_option
@connection_options
def import_file(file: Path, name: str, layout: Layout, form: str) -> None:
    """Store FILE's traces for replay with `cobeam run --traces-from NAME`.

    FILE is JSON Lines, gzipped if it ends in .gz. Each line has `question` and `traces`, and may
    have `id`, `answer` and `kind`. Each trace has `text`, and may have `model` and `correct`.
    """
    database = open_database(create=True)
    run_id = import_traces(database, file, name, layout)
    print_status(database, {name: run_id}, form)
    note(
        f"Replay them with: cobeam run --traces-from {shlex.quote(name)} --method self-consistency"
    )
