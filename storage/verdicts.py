"""Reads what a run's grades rest on, and replaces them, keeping what its results said before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, literal, select, update

from cobeam.storage.records import AnyRow
from cobeam.storage.runs import PROBLEM_COLUMNS, Problem
from cobeam.storage.tables import EarlierVerdict, Job, Now, Result, State, Trace


@dataclass(frozen=True)
class StoredProblem:
    job_id: int
    problem: Problem
    result: AnyRow | None  # An imported problem has none.
    traces: Sequence[AnyRow]


@dataclass(frozen=True)
class Changes:
    """New values for a problem's columns: its result's, and its traces' by their index."""

    job_id: int
    result: Mapping[str, object]
    traces: Mapping[int, Mapping[str, object]]


def stored_problems(connection: Connection, run_id: int) -> Iterator[StoredProblem]:
    """Read the problems that are done one at a time, so that a run need not fit in memory."""
    done = select(Job.id).where(Job.run_id == run_id, Job.state == State.DONE).order_by(Job.id)
    columns = [column for column in Trace.__table__.columns if column.name != "confidences"]
    for job_id in connection.scalars(done).all():
        problem = connection.execute(select(*PROBLEM_COLUMNS).where(Job.id == job_id)).one()
        result = connection.execute(select(Result).where(Result.job_id == job_id)).one_or_none()
        traces = select(*columns).where(Trace.job_id == job_id).order_by(Trace.trace_index)
        yield StoredProblem(job_id, Problem(*problem), result, connection.execute(traces).all())


def regraded_jobs(connection: Connection, run_id: int) -> set[int]:
    return set(
        connection.scalars(select(EarlierVerdict.job_id).join(Job).where(Job.run_id == run_id))
    )


def replace_verdicts(connection: Connection, run_id: int, changes: Sequence[Changes]) -> None:
    latest = select(func.max(EarlierVerdict.grading)).join(Job).where(Job.run_id == run_id)
    grading = (connection.scalar(latest) or 0) + 1
    current = select(Result.job_id, literal(grading), Result.answer, Result.verdict)
    connection.execute(
        insert(EarlierVerdict).from_select(
            ["job_id", "grading", "answer", "verdict", "replaced_at"],
            current.add_columns(Now()).join(Job).where(Job.run_id == run_id),
        )
    )
    for each in changes:
        if each.result:
            connection.execute(update(Result).where(Result.job_id == each.job_id), each.result)
        for index, values in each.traces.items():
            trace = update(Trace).where(Trace.job_id == each.job_id, Trace.trace_index == index)
            connection.execute(trace, values)
