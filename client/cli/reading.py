"""Commands that print what is stored, and `delete`."""

import click

from cobeam.analysis import comparison
from cobeam.analysis.selection import experiment_named
from cobeam.analysis.typesetting import TYPESET
from cobeam.analysis.wording import counted
from cobeam.cli import flags
from cobeam.cli.flags import open_client, option
from cobeam.cli.render.comparison import print_comparison
from cobeam.cli.render.problem import draw_problem
from cobeam.cli.render.rows import FORMS, print_records, print_rows
from cobeam.cli.render.summary import print_experiment, print_slices, print_summary
from cobeam.cli.render.terminal import console, note
from cobeam.reasoning.errors import InputError
from cobeam.storage.cells import PER_PROBLEM, SHARES
from cobeam.storage.runs import find_run
from cobeam.storage.summary import list_runs, problem_rows, summarise_by

_MEASURES = click.Choice([*SHARES, *PER_PROBLEM])


@click.command()
@click.argument("run", metavar="RUN|EXPERIMENT")
@option("--problems", bool, "Print a row for each problem instead of the summary.")
@option("--measure", _MEASURES, "Tabulate this of an experiment, per problem.", default="accuracy")
@flags.by
@flags.forms([*FORMS, *TYPESET])
@flags.connection
def results(run: str, problems: bool, measure: str, by: str | None, form: str) -> None:
    """Show a run's accuracy and cost, or the table of an experiment, by its name or file."""
    client = open_client()
    with client.database.read() as connection:
        if experiment := experiment_named(connection, run):
            if problems:
                raise InputError("--problems is for one run; `cobeam runs` lists them")
            print_experiment(client.database, experiment, measure, form, by)
        elif problems and by:
            raise InputError("--by sums problems up, and --problems lists them; choose one")
        elif problems:
            print_records(problem_rows(connection, find_run(connection, run)), form)
        elif by:
            print_slices(summarise_by(connection, find_run(connection, run), by), form)
        else:
            print_summary(client, run, form)
            if form == "table":
                note("Add --problems to list the problems; `cobeam show RUN PROBLEM` explains one.")


@click.command()
@flags.run
@click.argument("problem")
@option("--all everything", bool, "Show every dropped step, and whole traces.")
@flags.printing
def show(run: str, problem: str, everything: bool, form: str) -> None:
    """Show how one problem got its answer: its rounds, traces or clusters."""
    record = open_client().show(run, problem)
    if form == "table":
        screen = console()
        for part in draw_problem(record, everything):
            screen.print(part)
    else:
        print_records(record.rows, form)


@click.command()
@click.argument("query")
@flags.printing
def sql(query: str, form: str) -> None:
    """Run one read-only query.

    The views are v_runs, v_models, v_jobs, v_metadata, v_results, v_prompts, v_candidates,
    v_perplexities, v_quotas, v_traces, v_judgements, v_exchanges, v_events and v_earlier_verdicts.
    """
    from cobeam.storage.user_sql import read_only_query

    with read_only_query(open_client().database, query) as (columns, rows):
        print_rows(columns, rows, form)


@click.command()
@flags.runs
@option("--flips", bool, "Print a row for each problem that only one run got right.")
@flags.by
@flags.forms([*FORMS, *TYPESET])
@flags.connection
def compare(runs: tuple[str, ...], flips: bool, by: str | None, form: str) -> None:
    """Compare RUNS in pairs, on the problems that they share. An experiment stands for its runs."""
    with open_client().database.read() as connection:
        print_comparison(comparison.pair_up(connection, runs, by), flips, form)


@click.command()
@flags.printing
def runs(form: str) -> None:
    """List the runs, oldest first."""
    database = open_client().database
    with database.read() as connection:
        records = list_runs(connection)
    print_records(records, form)
    if not records:
        note(f"{database} has no runs yet")


@click.command()
@flags.run
@option("-y --yes", bool, "Do not ask first.")
@flags.connection
def delete(run: str, yes: bool) -> None:
    """Remove a run, with its results and trails, for good."""
    client = open_client()
    if not yes:
        question = f"Delete run {run!r} and its {counted(client.summary(run)['done'], 'result')}?"
        click.confirm(question, abort=True, err=True)
    client.delete(run)
    note(f"Deleted {run}")
