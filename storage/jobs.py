"""Every change of a job's state.

    waiting --claim--> running --complete--> done  (imported jobs go straight here)
       ^                  |------fail------> failed, at the second error
       '-- fail, hand_back, expire_leases

Each claim raises the job's attempt number and each later write checks it, so a worker that has
lost its lease can change nothing.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, Update, case, exists, select, update

from cobeam.storage.clock import Now
from cobeam.storage.runs import PROBLEM_COLUMNS, Problem
from cobeam.storage.tables import Job, Run, State

MOST_ERRORS = 2


@dataclass(frozen=True)
class Claim:
    job_id: int
    attempt: int
    run_id: int
    problem: Problem


def waiting_ids(connection: Connection, run_id: int, limit: int) -> list[int]:
    query = select(Job.id).where(Job.state == State.WAITING, Job.run_id == run_id)
    return list(connection.scalars(query.order_by(Job.id).limit(limit)))


def claim(
    connection: Connection, job_id: int, queue: str, worker: str, lease_seconds: float
) -> Claim | None:
    """Take a waiting job of that queue. A message that is stale or doubled claims nothing."""
    in_queue = exists().where(Run.id == Job.run_id, Run.queue == queue)
    row = connection.execute(
        update(Job)
        .where(Job.id == job_id, Job.state == State.WAITING, in_queue)
        .values(
            state=State.RUNNING,
            attempt=Job.attempt + 1,
            worker=worker,
            started_at=Now(),
            lease_until=Now() + lease_seconds,
        )
        .returning(Job.attempt, Job.run_id, *PROBLEM_COLUMNS)
    ).one_or_none()
    if row is None:
        return None
    problem = Problem(*row[2:])
    return Claim(job_id, row.attempt, row.run_id, problem)


def renew(connection: Connection, claims: Collection[Claim], lease_seconds: float) -> list[Claim]:
    """Extend the leases, and return the claims that are no longer held."""
    return [
        held
        for held in claims
        if not connection.execute(_if_held(held).values(lease_until=Now() + lease_seconds)).rowcount
    ]


def complete(connection: Connection, held: Claim) -> bool:
    """Mark the job done. Only if this is true may the same transaction write its result."""
    done = _if_held(held).values(state=State.DONE, ended_at=Now(), error=None)
    return bool(connection.execute(done).rowcount)


def fail(connection: Connection, held: Claim, error: str) -> None:
    state = case((Job.errors + 1 >= MOST_ERRORS, State.FAILED), else_=State.WAITING)
    connection.execute(
        _if_held(held).values(state=state, errors=Job.errors + 1, error=error, ended_at=Now())
    )


def hand_back(connection: Connection, held: Claim) -> None:
    connection.execute(_if_held(held).values(state=State.WAITING))


def expire_leases(connection: Connection) -> int:
    """Put back the jobs whose workers have gone quiet, and say how many there were."""
    lapsed = update(Job).where(Job.state == State.RUNNING, Job.lease_until < Now())
    put_back = lapsed.values(state=State.WAITING, lost_leases=Job.lost_leases + 1)
    return connection.execute(put_back).rowcount


def mark_imported(connection: Connection, run_id: int) -> None:
    connection.execute(update(Job).where(Job.run_id == run_id).values(state=State.DONE))


def _if_held(held: Claim) -> Update:
    return update(Job).where(
        Job.id == held.job_id, Job.attempt == held.attempt, Job.state == State.RUNNING
    )
