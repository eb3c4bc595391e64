"""Draws how one problem got its answer."""

import json
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from cobeam.cli.render.rounds import draw_exchanges, draw_rounds
from cobeam.cli.render.summary import UPPER_BOUND
from cobeam.cli.render.terminal import printable
from cobeam.cli.render.traces import draw_traces
from cobeam.storage.records import ProblemRecord

_VERDICT_STYLES = {"correct": "bold green", "wrong": "bold red"}


def draw_problem(record: ProblemRecord, everything: bool) -> Iterator[RenderableType]:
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
