"""Traces as rows, and back again."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection, func, insert, select

from cobeam.reasoning import trail
from cobeam.storage.tables import Job, Trace, columns_of

_BLANK = dict.fromkeys(column.name for column in Trace.__table__.columns if column.nullable)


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
    rows = [_row(t) | {"job_id": job_id, "upstream_correct": correct} for t, correct in traces]
    connection.execute(insert(Trace), rows)


def load_traces(connection: Connection, run_id: int, problem_id: str) -> list[trail.Trace]:
    query = select(Trace).join(Job).where(Job.run_id == run_id, Job.problem_id == problem_id)
    return [
        replace(
            trail.Trace.of_row(row),
            confidences=array("f", np.frombuffer(row.confidences or b"", "<f4")),
            token_ids=array("i", np.frombuffer(row.token_ids or b"", "<i4").tolist()),
        )
        for row in connection.execute(query.order_by(Trace.trace_index))
    ]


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
        "confidences": np.asarray(trace.confidences, "<f4").tobytes() or None,
        "token_ids": np.asarray(trace.token_ids, "<i4").tobytes() or None,
    }
