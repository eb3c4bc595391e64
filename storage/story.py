"""Reads back everything that is stored about one problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select, text

from cobeam.reasoning.errors import InputError
from cobeam.storage.runs import RunRecord, find_run, load_run
from cobeam.storage.tables import Job, Result

AnyRow = Row[*tuple[Any, ...]]

_OF_PROBLEM = "WHERE run = :run AND problem_id = :problem"


@dataclass(frozen=True)
class Story:
    run: RunRecord
    job: AnyRow
    result: AnyRow | None
    candidates: Sequence[AnyRow]
    perplexities: dict[tuple[int, str], AnyRow]  # By candidate id and model.
    quotas: Sequence[AnyRow]
    traces: Sequence[AnyRow]
    judgements: Sequence[AnyRow]


def load_story(connection: Connection, run_name: str, problem_id: str) -> Story:
    run_id = find_run(connection, run_name)
    of_run = select(Job).where(Job.run_id == run_id)
    job = connection.execute(of_run.where(Job.problem_id == problem_id)).one_or_none()
    if job is None:
        first = ", ".join(
            j.problem_id for j in connection.execute(of_run.order_by(Job.id).limit(5))
        )
        raise InputError(f"run {run_name!r} has no problem {problem_id!r}; its first are {first}")

    def rows(view: str, order: str) -> Sequence[AnyRow]:
        query = text(f"SELECT * FROM {view} {_OF_PROBLEM} ORDER BY {order}")
        return connection.execute(query, {"run": run_name, "problem": problem_id}).all()

    scores = rows("v_candidates JOIN v_perplexities USING (candidate_id)", "candidate_id")
    return Story(
        run=load_run(connection, run_id),
        job=job,
        result=connection.execute(select(Result).where(Result.job_id == job.id)).one_or_none(),
        candidates=rows("v_candidates", "round, path_score DESC, candidate_id"),
        perplexities={(row.candidate_id, row.model): row for row in scores},
        quotas=rows("v_quotas", "round"),
        traces=rows("v_traces", "trace_index"),
        judgements=rows("v_judgements", "trace_index, other_index"),
    )
