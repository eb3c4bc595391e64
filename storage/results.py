"""Writes a job's result and trail, together or not at all."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, get_args

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, insert

from cobeam.reasoning import trail
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.task import Outcome, Verdict
from cobeam.storage import jobs, tables
from cobeam.storage.journal import drop_entries
from cobeam.storage.traces import judgement_row, trace_rows

_Row = tuple[type[tables.Base], dict[str, object]]
_TABLED_EVENTS = frozenset(get_args(trail.TabledEvent))


@dataclass(frozen=True)
class Solution:
    outcome: Outcome
    verdict: Verdict
    cost: Cost
    events: Sequence[trail.Event]
    limit_reached: str | None = None


def store_solution(connection: Connection, held: jobs.Claim, solution: Solution) -> bool:
    """Write a result and its trail; False, with nothing written, if the claim is lost."""
    if not jobs.complete(connection, held):
        return False
    result = {**asdict(solution.outcome), **asdict(solution.cost), "verdict": solution.verdict}
    result["limit_reached"] = solution.limit_reached
    drop_entries(connection, held.job_id)
    rows: dict[type[tables.Base], list[dict[str, object]]] = defaultdict(list)
    rows[tables.Result].append({"job_id": held.job_id, **result})
    for table, row in _trail_rows(solution.events):
        rows[table].append({"job_id": held.job_id, **row})
    for table, batch in rows.items():
        connection.execute(insert(table), batch)
    return True


def _trail_rows(events: Sequence[trail.Event]) -> Iterator[_Row]:
    kept_until = {n: e.number for e in events if isinstance(e, trail.Round) for n in e.beam}
    chosen = {n for e in events if isinstance(e, trail.Choice) for n in e.path}
    visited = {e.number: e for e in events if isinstance(e, trail.Visits)}
    traces, exchanges, others = trace_rows(events), count(), count()
    for event in events:
        is_stray = isinstance(event, trail.TraceEvent) and event.index not in traces
        if is_stray or type(event) not in _TABLED_EVENTS:
            yield tables.Event, _event_row(event, next(others))
        match event:
            case trail.Candidate(number=number):
                fate = {
                    "kept_until": kept_until.get(number),
                    "chosen": number in chosen,
                    "visits": visited[number].visits if number in visited else None,
                    "value": visited[number].value if number in visited else None,
                }
                yield from _candidate_rows(event, fate)
            case trail.Exchange():
                yield tables.Exchange, {"number": next(exchanges), **asdict(event)}
            case trail.Round():
                yield from _quota_rows(event)
            case trail.Judgement() if not is_stray:
                yield tables.Judgement, judgement_row(event)
    for row in traces.values():
        yield tables.Trace, row


def _event_row(event: trail.Event, number: int) -> dict[str, object]:
    def plain(value: Any) -> object:
        return value.tolist() if hasattr(value, "tolist") else repr(value)

    fields = to_jsonable_python(event, bytes_mode="hex", inf_nan_mode="strings", fallback=plain)
    data = json.dumps(fields if isinstance(fields, dict) else {"value": fields}, ensure_ascii=False)
    return {"number": number, "kind": type(event).__name__, "data": data}


def _candidate_rows(step: trail.Candidate, fate: Mapping[str, object]) -> Iterator[_Row]:
    row: dict[str, object] = {
        "number": step.number,
        "parent_number": step.parent,
        "round": step.round,
        "text": step.text,
        "authors": ",".join(step.authors),
        "samples": step.samples,
        "step_score": step.step_score,
        "path_score": step.path_score,
        "finished": step.finished,
        "repetition": step.repetition,
        **fate,
    }
    yield tables.Candidate, row
    for model, likelihood in step.likelihoods.items():
        row = {
            "candidate_number": step.number,
            "model": model,
            "tokens": likelihood.tokens,
            "perplexity": likelihood.perplexity,
            "authored": model in step.authors,
        }
        yield tables.Perplexity, row


def _quota_rows(played: trail.Round) -> Iterator[_Row]:
    for model, quota in played.quotas.items():
        row: dict[str, object] = {
            "round": played.number,
            "model": model,
            "quota": quota,
            "samples": played.samples[model],
            "credit": played.credits[model],
        }
        yield tables.Quota, row
