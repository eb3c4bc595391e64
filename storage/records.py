"""Reads back everything that is stored about one problem."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from sqlalchemy import Connection, select, text

from cobeam.reasoning.audit import Row, StoredTrail
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import count_votes
from cobeam.storage import tables
from cobeam.storage.live import Activity, LiveEvent, load_live_events, read_activity
from cobeam.storage.problems import Problem
from cobeam.storage.results import as_in_views
from cobeam.storage.runs import RunRecord, find_run, load_run
from cobeam.storage.tables import Job, Result, State

_OF_PROBLEM = "WHERE run = :run AND problem_id = :problem"


@dataclass(frozen=True)
class ProblemRecord(StoredTrail):
    run: RunRecord
    job: Row

    @property
    def activity(self) -> Activity | None:
        """How far it has come, if it is being worked on."""
        return read_activity(self.job.activity) if self.job.state == State.RUNNING else None

    @property
    def problem(self) -> Problem:
        return Problem.of_row(self.job)

    @property
    def tally(self) -> dict[str, float]:
        """The votes for each answer, the most first."""
        return count_votes((answer, row.vote_weight) for answer, row in self._ballots)

    @property
    def voters(self) -> list[list[int]]:
        """The traces that voted for each of those."""
        by_answer = defaultdict(list)
        for answer, row in self._ballots:
            by_answer[answer].append(row.trace_index)
        return [by_answer[answer] for answer in self.tally]

    @property
    def _ballots(self) -> Iterator[tuple[str, Row]]:
        """Each voter, with its group's first spelling. Older rows may lack their groups."""
        spellings: dict[int | str, str] = {}
        for row in self.traces:
            if row.vote_weight is not None and row.answer is not None:
                group = row.answer if row.answer_group is None else row.answer_group
                yield spellings.setdefault(group, row.answer), row

    def reasons_for_weight(self, trace: Row) -> Sequence[str]:
        if trace.vote_weight is None or not (explain := self.run.declared.explain_weight):
            return ()
        return explain(
            self.problem, self.run.prompt(self.job.kind, trace.model), Trace.of_row(trace)
        )

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Its steps with their perplexities, and then its traces, exchanges and other events."""
        steps = {row.candidate_id: row._asdict() for row in self.candidates}
        for model in self.scorers:
            for number, step in steps.items():
                found = self.perplexities.get((number, model))
                step[f"perplexity:{model}"] = found and found.perplexity
        others = (*self.traces, *self.exchanges, *self.events)
        lengths = enumerate(self.activity.trace_tokens) if self.activity else ()
        growing = ({"trace_index": index, "tokens": tokens} for index, tokens in lengths)
        return [*steps.values(), *(row._asdict() for row in others), *growing]

    @property
    def scorers(self) -> list[str]:
        scoring = {model for _, model in self.perplexities}
        return [model for model in self.run.generators if model in scoring]


def load_record(connection: Connection, run_name: str, problem_id: str) -> ProblemRecord:
    run_id = find_run(connection, run_name)
    of_run = select(Job).where(Job.run_id == run_id)
    job = connection.execute(of_run.where(Job.problem_id == problem_id)).one_or_none()
    if job is None:
        first = ", ".join(
            j.problem_id for j in connection.execute(of_run.order_by(Job.id).limit(5))
        )
        raise InputError(f"run {run_name!r} has no problem {problem_id!r}; its first are {first}")
    return _record(connection, load_run(connection, run_id), job)


def load_records(connection: Connection, run_id: int) -> Iterator[ProblemRecord]:
    """Load one problem at a time, so that a large run need not fit in memory."""
    run = load_run(connection, run_id)
    for job in connection.execute(select(Job).where(Job.run_id == run_id).order_by(Job.id)).all():
        yield _record(connection, run, job)


def _record(connection: Connection, run: RunRecord, job: Row) -> ProblemRecord:
    # First, since a trail commits with its result: a problem that ends just now is read as open.
    result = connection.execute(select(Result).where(Result.job_id == job.id)).one_or_none()
    if result is None and job.state == State.RUNNING:
        return _live_record(run, job, load_live_events(connection, job.id, job.attempt))

    def rows(view: str, order: str, columns: str = "*") -> Sequence[Row]:
        query = text(f"SELECT {columns} FROM {view} {_OF_PROBLEM} ORDER BY {order}")
        return connection.execute(query, {"run": run.name, "problem": job.problem_id}).all()

    scored = "v_candidates JOIN v_perplexities p USING (candidate_id)"
    scores = rows(scored, "p.candidate_id", "p.*")
    return ProblemRecord(
        run=run,
        job=job,
        result=result,
        candidates=rows("v_candidates", "round, path_score DESC, candidate_id"),
        perplexities={(row.candidate_id, row.model): row for row in scores},
        quotas=rows("v_quotas", "round"),
        traces=rows("v_traces", "trace_index"),
        judgements=rows("v_judgements", "trace_index, other_index"),
        exchanges=rows("v_exchanges", "number"),
        events=rows("v_events", "number"),
    )


class _LiveRow(SimpleNamespace):
    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))


def _live_record(run: RunRecord, job: Row, events: Sequence[LiveEvent]) -> ProblemRecord:
    """Give the trail so far as the views will have it."""
    found = as_in_views(events)

    def rows(table: type[tables.Base]) -> list[Row]:
        return [_LiveRow(run=run.name, problem_id=job.problem_id, **row) for row in found[table]]

    return ProblemRecord(
        run=run,
        job=job,
        result=None,
        candidates=sorted(rows(tables.Candidate), key=lambda s: (s.round, -s.path_score)),
        perplexities={(row.candidate_number, row.model): row for row in rows(tables.Perplexity)},
        quotas=rows(tables.Quota),
        traces=(),
        judgements=(),
        exchanges=rows(tables.Exchange),
        events=(),
    )
