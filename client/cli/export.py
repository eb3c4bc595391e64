"""`cobeam export`."""

from contextlib import redirect_stdout
from pathlib import Path

import click

from cobeam.cli.files import replacing
from cobeam.cli.options import connection_options, open_database
from cobeam.cli.rows import FORMS, print_rows
from cobeam.cli.terminal import note
from cobeam.reasoning.errors import InputError
from cobeam.storage.runs import find_run
from cobeam.storage.view_rows import ORDERS, ViewRows

_FILE_FORMS = ("csv", "json", "jsonl", "parquet")


@click.command()
@click.argument("run")
@click.option("-o", "--output", type=Path, help="A file for one table, or a folder for them all.")
@click.option(
    "--table", type=click.Choice(list(ORDERS)), help="[default: results, or in a folder all]"
)
@click.option(
    "--format",
    "form",
    type=click.Choice([*FORMS, "parquet"]),
    help="[default: by the file's name, or else csv]",
)
@connection_options
def export(run: str, output: Path | None, table: str | None, form: str | None) -> None:
    """Write a run's results and trails as CSV, JSON, JSON Lines or Parquet."""
    suffix = output.suffix[1:].lower() if output and not output.is_dir() else ""
    if suffix and (suffix not in _FILE_FORMS or form not in (None, suffix)):
        raise InputError(
            f"{output} must be a folder, or end in .{form or ' or .'.join(_FILE_FORMS)}"
        )
    form = form or suffix or "csv"
    if form == ("table" if output else "parquet"):
        raise InputError(
            "a table is for the terminal, and Parquet for a file: change --format or -o"
        )
    with open_database().read() as connection:
        find_run(connection, run)
        if output is None:
            view = ViewRows(connection, run, table or "results")
            print_rows(view.columns, view, form)
        elif suffix:
            _write(ViewRows(connection, run, table or "results"), output, form)
        else:
            for name in [table] if table else ORDERS:
                _write(ViewRows(connection, run, name), output / f"{name}.{form}", form)


def _write(view: ViewRows, path: Path, form: str) -> None:
    with replacing(path) as draft:
        if form == "parquet":
            from pyarrow.parquet import ParquetWriter

            from cobeam.analysis.frames import arrow_batches

            batches = arrow_batches(view)
            with ParquetWriter(draft, batches.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file, redirect_stdout(file):
                print_rows(view.columns, view, form)
    note(f"Wrote {path}")
