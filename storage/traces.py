"""Traces as rows, and back again."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, func, insert, select

from cobeam.reasoning import trail
from cobeam.storage.records import AnyRow
from cobeam.storage.tables import Job, Trace

_BLANK = dict.fromkeys(column.name for column in Trace.__table__.columns if column.nullable)


@dataclass(frozen=True)
class TraceCounts:
    """What a run has to offer for replay."""

    most_traces: int
    mean_length: float
    stopped: int
    without_confidences: int
    traces: int


def trace_rows(events: Sequence[trail.Event]) -> list[dict[str, object]]:
    """A row for each trace, with all that the other events say about it."""
    rows = {event.index: _row(event) for event in events if isinstance(event, trail.Trace)}
    for event in events:
        match event:
            case trail.FinalAnswer(index, answer, group):
                rows[index].update(final_answer=answer, answer_group=group, final_known=True)
            case trail.Probe(index, text, answer):
                rows[index].update(probe_text=text, probe_answer=answer)
            case trail.Vote(index, weight):
                rows[index].update(vote_weight=weight)
            case trail.Score(index, score):
                rows[index].update(score=score)
            case trail.Mark(index, correct):
                rows[index].update(correct=correct)
            case trail.Assignment(index=index, signature=signature):
                # A pause can fall inside a character, or inside text that the end cuts off.
                is_prefix = str(rows[index]["text"]).startswith(event.paused_text)
                rows[index].update(
                    paused=event.paused,
                    paused_characters=len(event.paused_text),
                    paused_text=None if is_prefix else event.paused_text,
                    signature=None if signature is None else f"{signature:016x}",
                    candidate_clusters=",".join(map(str, event.candidates)),
                    fell_back=event.fell_back,
                    cluster=event.cluster,
                    at_cap=event.at_cap,
                )
    return list(rows.values())


def judgement_row(verdict: trail.Judgement) -> dict[str, object]:
    return {
        "trace_index": verdict.index,
        "other_index": verdict.other,
        "probability": verdict.probability,
        "same": verdict.same,
        "tokens": verdict.tokens,
        "cut": verdict.cut,
    }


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
        trace_in(
            row,
            array("f", np.frombuffer(row.confidences or b"", "<f4")),
            array("i", np.frombuffer(row.token_ids or b"", "<i4").tolist()),
        )
        for row in connection.execute(query.order_by(Trace.trace_index))
    ]


def trace_in(
    row: AnyRow, confidences: Sequence[float] = (), token_ids: Sequence[int] = ()
) -> trail.Trace:
    """Read a row of the table of traces, or of its view."""
    about = row.trace_index, row.model, row.text, row.tokens, row.finished, row.answer, row.stopped
    return trail.Trace(*about, confidences, token_ids)


def count_traces(connection: Connection, run_id: int) -> TraceCounts | None:
    """None if the run has no traces."""
    query = select(
        func.max(Trace.trace_index),
        func.avg(Trace.tokens),
        func.count().filter(Trace.stopped),
        func.count().filter(Trace.confidences.is_(None), Trace.tokens > 0),
        func.count(),
    )
    last, mean, *counts = connection.execute(query.join(Job).where(Job.run_id == run_id)).one()
    return None if last is None else TraceCounts(last + 1, float(mean), *counts)


def _row(trace: trail.Trace) -> dict[str, object]:
    return {
        **_BLANK,
        "trace_index": trace.index,
        "model": trace.model,
        "text": trace.text,
        "tokens": trace.tokens,
        "finished": trace.finished,
        "stopped": trace.stopped,
        "answer": trace.answer,
        "final_answer": trace.answer,
        "final_known": not trace.stopped,
        "confidences": np.asarray(trace.confidences, "<f4").tobytes() or None,
        "token_ids": np.asarray(trace.token_ids, "<i4").tobytes() or None,
    }
