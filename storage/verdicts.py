"""Replaces a run's answers and grades, and keeps what its results said before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, literal, select, update

from cobeam.storage.tables import EarlierVerdict, Job, Now, Result, Trace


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
