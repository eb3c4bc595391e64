"""Writes a job's result and trail, together or not at all, and replaces them in a regrading."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from itertools import count
from typing import Any, get_args

from pydantic_core import to_json
from sqlalchemy import Connection, func, insert, literal, select, update

from cobeam.reasoning import trail
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.grading import Cause
from cobeam.reasoning.task import Outcome, Verdict
from cobeam.storage import jobs, tables
from cobeam.storage.journal import drop_entries
from cobeam.storage.live import drop_live_events, plain_value
from cobeam.storage.tables import EarlierVerdict, Job, Now, Result, Trace, columns_of
from cobeam.storage.traces import trace_rows

_Row = tuple[type[tables.Base], dict[str, object]]
_TABLED_EVENTS = frozenset(get_args(trail.TabledEvent))


@dataclass(frozen=True)
class Grade:
    verdict: Verdict
    cause: Cause | None = None
    graded_by: str | None = None  # The model whose verdict it is.
    grader_reply: str | None = None  # Kept even if it has no verdict in it.


@dataclass(frozen=True)
class Solution:
    outcome: Outcome
    grade: Grade
    cost: Cost
    events: Sequence[trail.Event]
    limit_reached: str | None = None


def store_solution(connection: Connection, held: jobs.Claim, solution: Solution) -> bool:
    """Write a result and its trail; False, with nothing written, if the claim is lost."""
    if not jobs.complete(connection, held):
        return False
    result = {**asdict(solution.outcome), **asdict(solution.cost), **asdict(solution.grade)}
    result["limit_reached"] = solution.limit_reached
    drop_entries(connection, held.job_id)
    drop_live_events(connection, held.job_id)
    for table, rows in ({tables.Result: [result]} | _rows_by_table(solution.events)).items():
        connection.execute(insert(table), [{"job_id": held.job_id, **row} for row in rows])
    return True


def as_in_views(events: Sequence[trail.Event]) -> dict[type[tables.Base], list[dict[str, Any]]]:
    """Give a trail that is not stored the views' columns. A step's id is its number."""
    rows = _rows_by_table(events)
    for step in rows[tables.Candidate]:
        step.update(candidate_id=step.pop("number"), parent_id=step.pop("parent_number"))
        step["kept"] = step["kept_until"] is not None
    return rows


def _rows_by_table(events: Sequence[trail.Event]) -> dict[type[tables.Base], list[dict[str, Any]]]:
    rows = defaultdict(list)
    for table, row in _trail_rows(events):
        rows[table].append(row)
    return rows


def _trail_rows(events: Sequence[trail.Event]) -> Iterator[_Row]:
    kept_until = {n: e.number for e in events if isinstance(e, trail.Round) for n in e.beam}
    chosen = {n for e in events if isinstance(e, trail.Choice) for n in e.path}
    visited = {e.number: (e.visits, e.value) for e in events if isinstance(e, trail.Visits)}
    traces, exchanges, others = trace_rows(events), count(), count()
    for event in events:
        is_stray = isinstance(event, trail.TraceEvent) and event.index not in traces
        if is_stray or type(event) not in _TABLED_EVENTS:
            yield tables.Event, _event_row(event, next(others))
        match event:
            case trail.Candidate(number=number, parent=parent, authors=authors):
                visits, value = visited.get(number, (None, None))
                row = columns_of(event, tables.Candidate)
                row.update(parent_number=parent, authors=",".join(authors), visits=visits)
                row.update(value=value, kept_until=kept_until.get(number), chosen=number in chosen)
                yield tables.Candidate, row
                for model, found in event.likelihoods.items():
                    row = {"candidate_number": number, "model": model, "authored": model in authors}
                    row.update(tokens=found.tokens, perplexity=found.perplexity)
                    yield tables.Perplexity, row
            case trail.Exchange():
                yield tables.Exchange, columns_of(event, tables.Exchange, number=next(exchanges))
            case trail.Round(number=number, samples=samples, credits=credits):
                for model, quota in event.quotas.items():
                    row = {"round": number, "model": model, "quota": quota}
                    yield tables.Quota, row | {"samples": samples[model], "credit": credits[model]}
            case trail.Judgement(index=index, other=other) if not is_stray:
                row = columns_of(event, tables.Judgement, trace_index=index, other_index=other)
                yield tables.Judgement, row
    for row in traces.values():
        yield tables.Trace, row


def _event_row(event: trail.Event, number: int) -> dict[str, object]:
    fields = event if is_dataclass(event) else {"value": event}
    data = to_json(fields, bytes_mode="hex", inf_nan_mode="strings", fallback=plain_value).decode()
    return {"number": number, "kind": type(event).__name__, "data": data}


@dataclass(frozen=True)
class Changes:
    """New values for a problem's columns: its result's, and its traces' by their index."""

    job_id: int
    result: Mapping[str, object]
    traces: Mapping[int, Mapping[str, object]]


def regraded_jobs(connection: Connection, run_id: int) -> set[int]:
    return set(
        connection.scalars(select(EarlierVerdict.job_id).join(Job).where(Job.run_id == run_id))
    )


def replace_verdicts(connection: Connection, run_id: int, changes: Sequence[Changes]) -> None:
    latest = select(func.max(EarlierVerdict.grading)).join(Job).where(Job.run_id == run_id)
    grading = (connection.scalar(latest) or 0) + 1
    kept = (Result.job_id, Result.answer, Result.verdict, Result.graded_by, Result.grader_reply)
    connection.execute(
        insert(EarlierVerdict).from_select(
            [*(column.key for column in kept), "grading", "replaced_at"],
            select(*kept, literal(grading), Now()).join(Job).where(Job.run_id == run_id),
        )
    )
    for each in changes:
        if each.result:
            connection.execute(update(Result).where(Result.job_id == each.job_id), each.result)
        for index, values in each.traces.items():
            trace = update(Trace).where(Trace.job_id == each.job_id, Trace.trace_index == index)
            connection.execute(trace, values)
