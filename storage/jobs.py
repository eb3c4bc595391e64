"""Every change of a job's state.

    waiting --claim--> running --complete--> done  (imported jobs go straight here)
       ^                  |--fail, expire_leases--> failed, if it keeps happening --retry--.
       |--fail, expire_leases, hand_back                                                   |
       |--resume-- cancelled <--cancel, pause-- waiting or running                         |
       '-----------------------------------------------------------------------------------'

Each claim raises the job's attempt number and each later write checks it, so a worker that has
lost its lease can change nothing.

A job's twins are those of the same problem in the other runs of its trace pool. It waits while
one of them runs, so that it finds their traces stored.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import Connection, Update, case, exists, func, select, tuple_, update
from sqlalchemy.orm import aliased

from cobeam.storage.problems import PROBLEM_COLUMNS, Problem
from cobeam.storage.spending import why_paused
from cobeam.storage.tables import Job, Now, Run, State

MOST_ERRORS = 2
LOST_LEASES_OF_A_SUSPECT = 2
MOST_CRASHES = 3

_SET_ASIDE = f"its worker died or hung {MOST_CRASHES} times while running this problem alone"

_Twin, _TwinsRun, _OwnRun = aliased(Job), aliased(Run), aliased(Run)
_RUNNING_IN_POOL = (
    select(_Twin.problem_id, _Twin.question)
    .join_from(_Twin, _TwinsRun)
    .join(_OwnRun, _OwnRun.trace_pool == _TwinsRun.trace_pool)
    .where(_Twin.state == State.RUNNING, _Twin.lease_until > Now())
)
_PROBLEM = tuple_(Job.problem_id, Job.question)
_HAS_NO_RUNNING_TWIN = _PROBLEM.not_in(_RUNNING_IN_POOL.where(_OwnRun.id == Job.run_id))


@dataclass(frozen=True)
class Claim:
    job_id: int
    attempt: int
    run_id: int
    suspect: bool  # Workers keep dying with it in hand, so it must run alone.
    problem: Problem = field(compare=False)


def next_jobs(connection: Connection, run_id: int, limit: int) -> dict[int, str]:
    """List the run's first jobs that can be claimed, each with its problem's id."""
    query = select(Job.id, Job.problem_id).where(Job.state == State.WAITING, Job.run_id == run_id)
    is_free = _PROBLEM.not_in(_RUNNING_IN_POOL.where(_OwnRun.id == run_id))  # Listed only once.
    rows = connection.execute(query.where(is_free).order_by(Job.id).limit(limit))
    return {row.id: row.problem_id for row in rows}


def last_id(connection: Connection, run_id: int) -> int:
    return connection.scalar(select(func.max(Job.id)).where(Job.run_id == run_id)) or 0


def claim(
    connection: Connection,
    job_id: int,
    queue: str,
    worker: str,
    lease_seconds: float,
    refused_runs: Collection[int] = (),
) -> Claim | None:
    """Take a waiting job of that queue. A message that is stale or doubled claims nothing."""
    in_queue = exists().where(Run.id == Job.run_id, Run.queue == queue)
    if refused_runs:
        in_queue = in_queue.where(Run.id.not_in(refused_runs))
    row = connection.execute(
        update(Job)
        .where(Job.id == job_id, Job.state == State.WAITING, in_queue, _HAS_NO_RUNNING_TWIN)
        .values(
            state=State.RUNNING,
            attempt=Job.attempt + 1,
            worker=worker,
            alone=False,
            activity=None,
            started_at=Now(),
            lease_until=Now() + lease_seconds,
        )
        .returning(Job.attempt, Job.run_id, Job.lost_leases, *PROBLEM_COLUMNS)
    ).one_or_none()
    if row is None:
        return None
    suspect = row.lost_leases >= LOST_LEASES_OF_A_SUSPECT
    return Claim(job_id, row.attempt, row.run_id, suspect, Problem.of_row(row))


def start_alone(connection: Connection, held: Claim) -> None:
    """Note that from now on the death of its worker counts against this job."""
    connection.execute(_if_held(held).values(alone=True))


def is_held(connection: Connection, held: Claim) -> bool:
    """Say whether the claim holds. If so, it does until the transaction ends."""
    return bool(connection.execute(_if_held(held).values(attempt=held.attempt)).rowcount)


def was_cancelled(connection: Connection, held: Claim) -> bool:
    own = Job.id == held.job_id, Job.attempt == held.attempt, Job.state == State.CANCELLED
    return bool(connection.execute(update(Job).where(*own).values(attempt=held.attempt)).rowcount)


def renew(connection: Connection, claims: Collection[Claim], lease_seconds: float) -> list[Claim]:
    """Extend the leases, and return the claims that are no longer held."""
    extended = {"lease_until": Now() + lease_seconds}
    in_order = sorted(claims, key=lambda held: held.job_id)
    return [h for h in in_order if not connection.execute(_if_held(h).values(extended)).rowcount]


def complete(connection: Connection, held: Claim) -> bool:
    """Mark the job done. Only if this is true may the same transaction write its result."""
    done = _if_held(held).values(state=State.DONE, ended_at=Now(), error=None, activity=None)
    return bool(connection.execute(done).rowcount)


def fail(connection: Connection, held: Claim, error: str) -> None:
    state = case((Job.errors + 1 >= MOST_ERRORS, State.FAILED), else_=State.WAITING)
    connection.execute(
        _if_held(held).values(state=state, errors=Job.errors + 1, error=error, ended_at=Now())
    )


def hand_back(connection: Connection, held: Claim, cause: str | None = None) -> None:
    """Let the job wait again, with no error counted against it."""
    connection.execute(_if_held(held).values(state=State.WAITING, error=cause or Job.error))


def last_setback(connection: Connection, run_id: int) -> str | None:
    """Say why one of the run's waiting jobs was given back, if any was."""
    waiting = Job.state == State.WAITING, Job.run_id == run_id, Job.error.is_not(None)
    return connection.scalar(select(Job.error).where(*waiting).order_by(Job.id).limit(1))


def other_problems(connection: Connection, held: Claim, most: int) -> list[Problem]:
    """Choose problems of the same run that should succeed: one that has, or else a few untried."""
    others = select(*PROBLEM_COLUMNS).where(Job.run_id == held.run_id, Job.id != held.job_id)
    done = others.where(Job.state == State.DONE).limit(1)
    untried = others.order_by(Job.errors, Job.attempt, Job.id.desc()).limit(most)
    return [Problem(*row) for row in connection.execute(done).all() or connection.execute(untried)]


def hand_back_all(connection: Connection, worker: str) -> None:
    held = update(Job).where(Job.state == State.RUNNING, Job.worker == worker)
    connection.execute(held.values(state=State.WAITING))


def expire_leases(connection: Connection, of_worker: str | None = None) -> int:
    """Put back the jobs of quiet workers, or of one that is dead, and say how many there were."""
    lost = Job.lease_until < Now() if of_worker is None else Job.worker == of_worker
    # A frozen worker may hold a row's lock, which must not hold up the other rows.
    lapsed = (
        select(Job.id).where(Job.state == State.RUNNING, lost).with_for_update(skip_locked=True)
    )
    crashes = Job.crashes + case((Job.alone, 1), else_=0)
    set_aside = crashes >= MOST_CRASHES
    put_back = (
        update(Job)
        .where(Job.id.in_(lapsed), Job.state == State.RUNNING)
        .values(
            state=case((set_aside, State.FAILED), else_=State.WAITING),
            error=case((set_aside, _SET_ASIDE), else_=Job.error),
            lost_leases=Job.lost_leases + 1,
            crashes=crashes,
        )
    )
    return connection.execute(put_back).rowcount


def cancel(connection: Connection, run_id: int) -> int:
    unfinished = _of_run(run_id, State.WAITING, State.RUNNING)
    return connection.execute(unfinished.values(state=State.CANCELLED)).rowcount


def pause(connection: Connection, held: Claim) -> None:
    """Set this job and the run's waiting ones aside. Those that are running may yet finish."""
    hand_back(connection, held)
    if why_paused(connection, held.run_id):  # Its limit may just have been raised.
        connection.execute(_of_run(held.run_id, State.WAITING).values(state=State.CANCELLED))


def resume(connection: Connection, run_id: int) -> int:
    return connection.execute(_of_run(run_id, State.CANCELLED).values(state=State.WAITING)).rowcount


def retry(connection: Connection, run_id: int) -> int:
    clean = {"errors": 0, "error": None, "crashes": 0, "lost_leases": 0}
    afresh = _of_run(run_id, State.FAILED).values(state=State.WAITING, **clean)
    return connection.execute(afresh).rowcount


def mark_imported(connection: Connection, run_id: int) -> None:
    connection.execute(update(Job).where(Job.run_id == run_id).values(state=State.DONE))


def _of_run(run_id: int, *states: State) -> Update:
    return update(Job).where(Job.state.in_(states), Job.run_id == run_id)


def _if_held(held: Claim) -> Update:
    return update(Job).where(
        Job.id == held.job_id, Job.attempt == held.attempt, Job.state == State.RUNNING
    )
