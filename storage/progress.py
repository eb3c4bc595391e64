"""How far a run has come."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from cobeam.storage.clock import Now
from cobeam.storage.tables import Job, State

_RECENT_JOBS = 200


@dataclass(frozen=True)
class Progress:
    done: int
    failed: int
    running: int
    waiting: int
    eta_seconds: int | None

    @property
    def total(self) -> int:
        return self.done + self.failed + self.left

    @property
    def left(self) -> int:
        return self.running + self.waiting

    @property
    def state(self) -> str:
        if self.left:
            return State.RUNNING if self.running else State.WAITING
        return State.FAILED if self.failed else State.DONE


def run_progress(connection: Connection, run_id: int) -> Progress:
    in_any_state = Job.state.in_(State)  # Lets the count be read from the index alone.
    query = select(Job.state, func.count()).where(in_any_state, Job.run_id == run_id)
    counts = {state: count for state, count in connection.execute(query.group_by(Job.state))}  # noqa: C416
    done, failed = counts.get(State.DONE, 0), counts.get(State.FAILED, 0)
    running, waiting = counts.get(State.RUNNING, 0), counts.get(State.WAITING, 0)
    eta = _eta(connection, run_id, running, waiting) if running and done else None
    return Progress(done, failed, running, waiting, eta)


def _eta(connection: Connection, run_id: int, running: int, waiting: int) -> int:
    """From how long recent problems took, so that a pause in the run does not distort it."""
    recent = (
        select((Job.ended_at - Job.started_at).label("seconds"))
        .where(Job.state == State.DONE, Job.run_id == run_id)
        .order_by(Job.id.desc())
        .limit(_RECENT_JOBS)
        .subquery()
    )
    usual = connection.scalar(select(func.avg(recent.c.seconds))) or 0.0
    ages = select(Now() - Job.started_at).where(Job.state == State.RUNNING, Job.run_id == run_id)
    unfinished = sum(max(usual - age, 0.1 * usual) for age in connection.scalars(ages))
    return round((unfinished + waiting * usual) / running)
