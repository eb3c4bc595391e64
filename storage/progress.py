"""How far a run has come."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, Self

from sqlalchemy import Connection, func, select

from cobeam.storage.eta import seconds_left
from cobeam.storage.spending import why_paused
from cobeam.storage.tables import Job, Now, Result, State

_RECENT_JOBS = 200


@dataclass(frozen=True)
class Progress:
    done: int
    failed: int
    running: int
    waiting: int
    cancelled: int
    eta_seconds: int | None = None
    tokens_per_second: int | None = None
    paused: str | None = None  # Why, if it is `run_tokens` that set the cancelled problems aside.

    @classmethod
    def together(cls, parts: Sequence[Self]) -> Self:
        """Sum them. A run that has not begun has no pace, so only a last one has an ETA."""
        counts: list[Any] = list(map(sum, zip(*(astuple(part)[:5] for part in parts), strict=True)))
        etas = [part.eta_seconds for part in parts if part.left]
        return replace(cls(*counts), eta_seconds=etas[0] if len(etas) == 1 else None)

    @property
    def total(self) -> int:
        return self.done + self.failed + self.cancelled + self.left

    @property
    def left(self) -> int:
        return self.running + self.waiting

    @property
    def unfinished(self) -> int:
        """The problems that have no result, for whatever reason."""
        return self.total - self.done

    @property
    def state(self) -> str:
        if self.left:
            return State.RUNNING if self.running else State.WAITING
        if self.cancelled:
            return "paused" if self.paused else State.CANCELLED
        return State.FAILED if self.failed else State.DONE


def run_progress(connection: Connection, run_id: int) -> Progress:
    in_any_state = Job.state.in_(State)  # Lets the count be read from the index alone.
    query = select(Job.state, func.count()).where(in_any_state, Job.run_id == run_id)
    counts = Counter({row[0]: row[1] for row in connection.execute(query.group_by(Job.state))})
    done, running, waiting = counts[State.DONE], counts[State.RUNNING], counts[State.WAITING]
    pace = _pace(connection, run_id, waiting) if running and done else ()
    progress = Progress(
        done, counts[State.FAILED], running, waiting, counts[State.CANCELLED], *pace
    )
    return (
        replace(progress, paused=why_paused(connection, run_id)) if progress.cancelled else progress
    )


def _pace(connection: Connection, run_id: int, waiting: int) -> tuple[int, int] | tuple[()]:
    """Estimate the ETA and tokens a second from recent problems, lest a pause distort it."""
    recent = connection.execute(
        select((Job.ended_at - Job.started_at).label("seconds"), Result.computed_tokens)
        .join_from(Job, Result)
        .where(Job.state == State.DONE, Job.run_id == run_id)
        .order_by(Job.id.desc())
        .limit(_RECENT_JOBS)
    ).all()
    running = select(Now() - Job.started_at).where(Job.state == State.RUNNING, Job.run_id == run_id)
    ages, ended = list(connection.scalars(running)), [row.seconds for row in recent]
    if not (ages and ended):
        return ()
    rate = len(ages) * sum(row.computed_tokens for row in recent) / max(sum(ended), 1e-3)
    return round(seconds_left(ended, ages, waiting)), round(rate)
