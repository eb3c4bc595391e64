"""What a problem has done so far, while it is being worked on. None of it outlasts the result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from sqlalchemy import Connection, delete, insert, select, update

from cobeam.reasoning.trail import Candidate, Exchange, Round
from cobeam.storage import jobs
from cobeam.storage.tables import Job, LivePage, Now, State

LiveEvent = Candidate | Round | Exchange


@dataclass(frozen=True)
class Activity:
    round: int | None  # The one under way, of a method that has rounds.
    trace_tokens: Sequence[int]  # The length so far of each trace that has begun.

    def describe(self) -> str:
        parts = [f"round {self.round}"] if self.round else []
        if lengths := self.trace_tokens:
            span = " to ".join(f"{n:,}" for n in sorted({min(lengths), max(lengths)}))
            parts.append(f"{len(lengths)} trace{'s' * (len(lengths) > 1)} of {span} tokens")
        return ", ".join(parts)


@dataclass(frozen=True)
class RunningProblem:
    problem_id: str
    worker: str
    seconds: int
    activity: Activity


def store_activity(
    connection: Connection, held: jobs.Claim, activity: Activity, events: Sequence[LiveEvent]
) -> None:
    """Store how far a job has come, and its new events. The claim must be known to hold."""
    connection.execute(update(Job).where(Job.id == held.job_id).values(activity=asdict(activity)))
    if events:
        page = {"job_id": held.job_id, "attempt": held.attempt}
        # A plug-in's events may hold other types than they declare, such as NumPy's.
        text = _pages().dump_json(list(events), warnings=False, fallback=plain_value).decode()
        connection.execute(insert(LivePage).values(events=text, **page))


def load_live_events(connection: Connection, job_id: int, attempt: int) -> list[LiveEvent]:
    own = select(LivePage.events).where(LivePage.job_id == job_id, LivePage.attempt == attempt)
    pages = connection.scalars(own.order_by(LivePage.id))
    return [event for page in pages for event in _pages().validate_json(page)]


def drop_live_events(connection: Connection, job_id: int) -> None:
    connection.execute(delete(LivePage).where(LivePage.job_id == job_id))


def running_problems(connection: Connection, run_id: int) -> list[RunningProblem]:
    """List them, the one that has taken longest first."""
    query = select(Job.problem_id, Job.worker, Now() - Job.started_at, Job.activity)
    running = query.where(Job.state == State.RUNNING, Job.run_id == run_id)
    return [
        RunningProblem(problem_id, str(worker), round(age), read_activity(activity))
        for problem_id, worker, age, activity in connection.execute(
            running.order_by(Job.started_at)
        )
    ]


def plain_value(value: Any) -> object:
    """Convert what JSON has no form for."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def read_activity(stored: Any) -> Activity:
    return Activity(**stored) if stored else Activity(None, ())


@cache
def _pages() -> TypeAdapter[list[LiveEvent]]:
    return TypeAdapter(list[LiveEvent], config=ConfigDict(ser_json_inf_nan="constants"))
