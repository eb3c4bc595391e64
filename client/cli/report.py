"""`cobeam report`."""

from pathlib import Path

import click

from cobeam.cli.files import replacing
from cobeam.cli.options import connection_options, open_database
from cobeam.cli.terminal import note
from cobeam.reasoning.errors import InputError


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("-o", "--output", type=Path, default="report.html", show_default=True)
@connection_options
def report(runs: tuple[str, ...], output: Path) -> None:
    """Write one HTML file about RUNS, with every trail in it. It opens offline."""
    from cobeam.report import render_report

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name must end in .html, and {output} does not")
    with (
        open_database().read() as connection,
        replacing(output) as draft,
        draft.open("w", encoding="utf-8") as file,
    ):
        file.writelines(render_report(connection, list(dict.fromkeys(runs))))
    note(f"Wrote {output}")
