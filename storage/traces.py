"""Traces as rows, and back again."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, bindparam, func, insert, select

from cobeam.reasoning import trail
from cobeam.reasoning.models import Completion, Origin
from cobeam.storage.runs import RunRecord
from cobeam.storage.tables import Job, Run, Trace, columns_of

_BLANK = dict.fromkeys(column.name for column in Trace.__table__.columns if column.nullable)
_OF_A_SAMPLE = ("ending", "confidence_top_k", "prompt_tokens")
_WITH_KEYS: Select[*tuple[Any, ...]] = select(
    Trace.sample_key, Trace.sample, Trace.tokens, Trace.job_id, Trace.trace_index
).where(Trace.sample_key.in_(bindparam("keys", expanding=True)))
_AT_PLACES: Select[*tuple[Any, ...]] = select(
    *(Trace.sample_key, Trace.sample, Trace.seconds, Trace.text, Trace.tokens),
    *(Trace.confidences, Trace.token_ids),
).where(Trace.job_id == bindparam("job"), Trace.trace_index.in_(bindparam("at", expanding=True)))


@dataclass(frozen=True)
class TraceCounts:
    """What a run has to offer for replay."""

    most_traces: int
    mean_length: float
    stopped: int
    without_confidences: int


def trace_rows(events: Sequence[trail.Event]) -> dict[int, dict[str, object]]:
    """Make a row for each trace, by its index, with all that the other events say about it."""
    rows = {event.index: _row(event) for event in events if isinstance(event, trail.Trace)}
    # Groups of final answers cover the voters too, and are numbered otherwise.
    grouped = any(isinstance(event, trail.FinalAnswer) for event in events)
    for event in events:
        if not isinstance(event, trail.TraceEvent) or not (row := rows.get(event.index)):
            continue
        match event:
            case trail.FinalAnswer(answer=answer, group=group):
                row.update(final_answer=answer, answer_group=group, final_known=True)
            case trail.Probe(text=text, answer=answer):
                row.update(probe_text=text, probe_answer=answer)
            case trail.Vote(weight=weight, group=group):
                row.update({} if grouped else {"answer_group": group}, vote_weight=weight)
            case trail.Score(score=score):
                row.update(score=score)
            case trail.Mark(correct=correct):
                row.update(correct=correct)
            case trail.Assignment(paused=paused, paused_text=text):
                # A pause can fall inside a character, or inside text that the end cuts off.
                kept = None if str(row["text"]).startswith(text) else text
                row.update(event.columns, paused=paused, paused_characters=len(text))
                row["paused_text"] = kept
    return rows


def add_imported(
    connection: Connection,
    run_id: int,
    problem_id: str,
    traces: Iterable[tuple[trail.Trace, bool | None]],
) -> None:
    """Store traces, each with the verdict that came with it."""
    job_id = connection.scalar(
        select(Job.id).where(Job.run_id == run_id, Job.problem_id == problem_id)
    )
    rows = [
        _row(trace)
        | {"job_id": job_id, "upstream_correct": correct}
        | {"probes": trace.probes and vars(trace.probes)}
        for trace, correct in traces
    ]
    connection.execute(insert(Trace), rows)


def load_traces(connection: Connection, run_id: int, problem_id: str) -> list[trail.Trace]:
    query = select(Trace).join(Job).where(Job.run_id == run_id, Job.problem_id == problem_id)
    return [
        replace(
            trail.Trace.of_row(row),
            probes=row.probes and trail.RecordedProbes(**row.probes),
            **_arrays(row),
        )
        for row in connection.execute(query.order_by(Trace.trace_index))
    ]


def traces_by_problem(connection: Connection, run_id: int) -> dict[str, int]:
    query = select(Job.problem_id, func.count()).join_from(Trace, Job).where(Job.run_id == run_id)
    return {row[0]: row[1] for row in connection.execute(query.group_by(Job.problem_id))}


def find_samples(
    connection: Connection, keys: Collection[str], confidence_top_k: int
) -> dict[str, Completion]:
    """Find the stored sample of each key that went furthest, with such confidences if any has."""
    best: dict[str, tuple[object, ...]] = {}
    for key, sample, tokens, *place in connection.execute(_WITH_KEYS, {"keys": list(keys)}):
        has_them = confidence_top_k in (0, sample["confidence_top_k"])
        merit = has_them, tokens, sample["ending"] in ("stop", "eos"), *place
        best[key] = max(merit, best.get(key, merit))
    by_job = defaultdict(list)
    for *_, job_id, index in best.values():
        by_job[job_id].append(index)
    return {
        row.sample_key: _as_sample(row)
        for job_id, indices in by_job.items()
        for row in connection.execute(_AT_PLACES, {"job": job_id, "at": indices})
    }


def count_in_pool(
    connection: Connection, run: RunRecord, traces: int, confidence_top_k: int
) -> dict[tuple[str, str], int]:
    """Count how many of a run's first traces its pool has whole, by problem id and question."""
    query = (
        select(Job.problem_id, Job.question, func.count(Trace.trace_index.distinct()))
        .join_from(Trace, Job)
        .join(Run)
        .where(Run.trace_pool == run.trace_pool, Run.dtype.is_not_distinct_from(run.dtype))
        .where(Trace.trace_index < traces, ~Trace.stopped)
    )
    if confidence_top_k:
        query = query.where(Trace.sample["confidence_top_k"].as_integer() == confidence_top_k)
    rows = connection.execute(query.group_by(Job.problem_id, Job.question))
    return {(problem_id, question): count for problem_id, question, count in rows}


def _as_sample(row: Any) -> Completion:
    origin = Origin(row.sample_key, row.seconds, True, **{"text": row.text} | row.sample)
    about: dict[str, Any] = {"prompt_tokens": origin.prompt_tokens, "origin": origin}
    return Completion(origin.text, row.tokens, origin.ending, **_arrays(row), **about)


def count_traces(connection: Connection, run_id: int) -> TraceCounts | None:
    """Count a run's traces; None if it has none."""
    query = select(
        func.max(Trace.trace_index),
        func.avg(Trace.tokens),
        func.count().filter(Trace.stopped),
        func.count().filter(Trace.confidences.is_(None), Trace.tokens > 0),
    )
    last, mean, *counts = connection.execute(query.join(Job).where(Job.run_id == run_id)).one()
    return None if last is None else TraceCounts(last + 1, float(mean), *counts)


def _row(trace: trail.Trace) -> dict[str, object]:
    return {
        **_BLANK,
        **columns_of(trace, Trace, trace_index=trace.index),
        "final_answer": trace.answer,
        "final_known": not trace.stopped,
        "probes": None,  # Only their import keeps them.
        "confidences": np.asarray(trace.confidences, "<f4").tobytes() or None,
        "token_ids": np.asarray(trace.token_ids, "<i4").tobytes() or None,
        **(_origin_columns(trace, trace.origin) if trace.origin else {}),
    }


def _origin_columns(trace: trail.Trace, origin: Origin) -> dict[str, object]:
    columns: dict[str, object] = {"seconds": origin.seconds, "reused": origin.reused}
    if origin.key:
        sample = {name: getattr(origin, name) for name in _OF_A_SAMPLE}
        uncut = {} if origin.text == trace.text else {"text": origin.text}
        columns |= {"sample_key": origin.key, "sample": sample | uncut}
    return columns


def _arrays(row: Any) -> dict[str, Any]:
    return {
        "confidences": array(
            "f", np.frombuffer(row.confidences or b"", "<f4").astype("f").tobytes()
        ),
        "token_ids": array("i", np.frombuffer(row.token_ids or b"", "<i4").astype("i").tobytes()),
    }
