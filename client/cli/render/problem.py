"""Draws how one problem got its answer."""

import json
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from cobeam.analysis.wording import printable
from cobeam.cli.render.rounds import draw_exchanges, draw_rounds
from cobeam.cli.render.summary import UPPER_BOUND
from cobeam.cli.render.traces import draw_traces
from cobeam.reasoning.grading import CAUSES
from cobeam.storage.records import ProblemRecord

_VERDICT_STYLES = {"correct": "bold green", "wrong": "bold red"}


def draw_problem(record: ProblemRecord, everything: bool) -> Iterator[RenderableType]:
    yield from draw_opening(record)
    if record.quotas or record.candidates:
        yield from draw_rounds(record, everything)
    yield from draw_ending(record, everything)


def draw_opening(record: ProblemRecord) -> Iterator[RenderableType]:
    run, job = record.run, record.job
    yield Text(printable(f"{run.name}, problem {job.problem_id} ({run.method})"), "bold")
    yield Text(printable(job.question) + "\n")
    if run.upper_bound:
        yield Text(f"Upper bound: {UPPER_BOUND}\n", "bold yellow")


def draw_ending(record: ProblemRecord, everything: bool) -> Iterator[RenderableType]:
    """Draw all that follows a search's rounds."""
    job, result = record.job, record.result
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
    if activity := record.activity:
        yield Text(": ".join(filter(None, [job.state, activity.describe()])))
        if len(activity.trace_tokens) > 1:
            yield Text("Tokens of each trace: " + ", ".join(map(str, activity.trace_tokens)))
    elif result is None:
        yield Text(printable(f"{job.state}: {job.error}" if job.error else job.state))
    else:
        yield from _draw_result(record)


def _draw_result(record: ProblemRecord) -> Iterator[RenderableType]:
    result, golds = record.result, " or ".join(record.problem.golds)
    yield Text("Output (truncated)" if result.truncated else "Output", "bold")
    yield Text(printable(result.output.rstrip()) + "\n")
    yield Text.assemble(
        printable(f"Answer {result.answer or 'none'}" + f", gold {golds}" * bool(golds) + ": "),
        (result.verdict, _VERDICT_STYLES.get(result.verdict, "bold")),
        printable(f", says the model {result.graded_by}") if result.graded_by else "",
    )
    if result.grader_reply is not None:
        yield Text(printable(f"The grader's reply: {result.grader_reply}"), "dim")
    if result.cause:
        yield Text(f"Why: {CAUSES[result.cause]}", "dim")
