"""`cobeam show`."""

import json
from collections.abc import Iterator

import click
from rich.console import RenderableType
from rich.text import Text

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.results import UPPER_BOUND
from cobeam.cli.rows import print_records
from cobeam.cli.show_exchanges import draw_exchanges
from cobeam.cli.show_rounds import draw_rounds
from cobeam.cli.show_traces import draw_traces
from cobeam.cli.terminal import console, printable
from cobeam.storage.records import ProblemRecord, load_record

_VERDICT_STYLES = {"correct": "bold green", "wrong": "bold red"}


@click.command()
@click.argument("run")
@click.argument("problem")
@click.option("--all", "everything", is_flag=True, help="Every dropped step, and whole traces.")
@format_option
@connection_options
def show(run: str, problem: str, everything: bool, form: str) -> None:
    """Show how one problem got its answer: its rounds, traces or clusters."""
    with open_database().read() as connection:
        record = load_record(connection, run, problem)
    if form == "table":
        screen = console()
        for part in _draw(record, everything):
            screen.print(part)
    else:
        print_records(record.rows, form)


def _draw(record: ProblemRecord, everything: bool) -> Iterator[RenderableType]:
    run, job, result = record.run, record.job, record.result
    yield Text(printable(f"{run.name}, problem {job.problem_id} ({run.method})"), "bold")
    yield Text(printable(job.question) + "\n")
    if run.upper_bound:
        yield Text(f"Upper bound: {UPPER_BOUND}\n", "bold yellow")
    if record.quotas or record.candidates:
        yield from draw_rounds(record, everything)
    if record.traces:
        yield from draw_traces(record, everything)
    if not record.candidates:
        yield from draw_exchanges(record.exchanges, everything)
    for event in record.events:
        fields = json.loads(event.data).items()
        shown = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in fields)
        yield Text.assemble((printable(event.kind), "bold"), " ", printable(shown))
    if record.events:
        yield Text()
    if result is None:
        yield Text(printable(f"{job.state}: {job.error}" if job.error else job.state))
        return
    yield Text("Output (truncated)" if result.truncated else "Output", "bold")
    yield Text(printable(result.output.rstrip()) + "\n")
    gold = "" if job.gold is None else f", gold {job.gold}"
    yield Text.assemble(
        printable(f"Answer {result.answer or 'none'}{gold}: "),
        (result.verdict, _VERDICT_STYLES.get(result.verdict, "bold")),
    )
