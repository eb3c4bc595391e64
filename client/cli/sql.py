"""`cobeam sql`."""

import click

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.rows import print_rows


@click.command()
@click.argument("query")
@format_option
@connection_options
def sql(query: str, form: str) -> None:
    """Run one read-only query.

    The views are v_runs, v_models, v_jobs, v_results, v_candidates, v_perplexities, v_quotas,
    v_traces, v_judgements, v_exchanges, v_events and v_earlier_verdicts.
    """
    from cobeam.storage.user_sql import read_only_query

    with read_only_query(open_database(), query) as (columns, rows):
        print_rows(columns, rows, form)
