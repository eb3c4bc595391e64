"""Grades stored results again, and keeps what they said before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, insert, literal, select, update

from cobeam.storage.clock import Now
from cobeam.storage.runs import PROBLEM_COLUMNS, Problem
from cobeam.storage.tables import EarlierVerdict, Job, Result


@dataclass(frozen=True)
class Graded:
    job_id: int
    answer: str | None
    verdict: str


@dataclass(frozen=True)
class StoredOutput:
    problem: Problem
    output: str
    truncated: bool
    graded: Graded


def stored_outputs(connection: Connection, run_id: int) -> Iterator[StoredOutput]:
    query = (
        select(Result.output, Result.truncated, Job.id, Result.answer, Result.verdict)
        .add_columns(*PROBLEM_COLUMNS)
        .join_from(Job, Result)
        .where(Job.run_id == run_id)
        .order_by(Job.id)
    )
    for row in connection.execute(query.execution_options(yield_per=500)):
        yield StoredOutput(Problem(*row[5:]), row.output, row.truncated, Graded(*row[2:5]))


def replace_verdicts(connection: Connection, run_id: int, verdicts: Sequence[Graded]) -> None:
    latest = select(func.max(EarlierVerdict.grading)).join(Job).where(Job.run_id == run_id)
    grading = (connection.scalar(latest) or 0) + 1
    current = select(Result.job_id, literal(grading), Result.answer, Result.verdict)
    connection.execute(
        insert(EarlierVerdict).from_select(
            ["job_id", "grading", "answer", "verdict", "replaced_at"],
            current.add_columns(Now()).join(Job).where(Job.run_id == run_id),
        )
    )
    if verdicts:
        rows = [{"job": v.job_id, "answer": v.answer, "verdict": v.verdict} for v in verdicts]
        connection.execute(update(Result).where(Result.job_id == bindparam("job")), rows)
