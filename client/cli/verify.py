"""`cobeam verify`."""

import click

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.rows import print_records
from cobeam.cli.terminal import note, printable


@click.command()
@click.argument("run")
@format_option
@connection_options
def verify(run: str, form: str) -> None:
    """Work a run's scores, beams, quotas, clusters, votes and grades out again from its rows."""
    from cobeam.analysis.verification import verify_run
    from cobeam.reasoning.audit import Disagreement

    try:
        with open_database().read() as connection:
            checked = verify_run(connection, run)
    except Disagreement as first:
        raise click.ClickException(printable(str(first), one_line=True)) from first
    print_records([{"column": name, "checked": checked[name]} for name in sorted(checked)], form)
    note(f"All {checked.total():,} values of {run} follow from its other rows")
