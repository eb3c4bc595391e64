"""The workers that are about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select, update

from cobeam.storage.tables import Job, Now, State, Worker

_QUIET_SECONDS = 15
_FORGOTTEN_SECONDS = 24 * 3600


@dataclass(frozen=True)
class LiveWorker:
    name: str
    holds: Sequence[str]  # The models that it was started with. None of them means any.
    loaded: Sequence[str]
    queue: str | None
    only_runs: Sequence[int] | None  # A worker embedded in `cobeam run` serves no others.
    refusals: Mapping[str, str]  # Why it cannot serve a queue, or the run of that id.
    running: int


def check_in(connection: Connection, name: str, about: Mapping[str, object]) -> None:
    known = update(Worker).where(Worker.name == name).values(seen_at=Now(), **about)
    if not connection.execute(known).rowcount:
        connection.execute(delete(Worker).where(Worker.seen_at < Now() - _FORGOTTEN_SECONDS))
        connection.execute(insert(Worker).values(name=name, seen_at=Now(), **about))


def check_out(connection: Connection, name: str) -> None:
    connection.execute(delete(Worker).where(Worker.name == name))


def names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(Worker.name)))


def live(connection: Connection) -> list[LiveWorker]:
    running = select(func.count()).where(Job.state == State.RUNNING, Job.worker == Worker.name)
    query = (
        select(Worker.name, Worker.holds, Worker.loaded, Worker.queue, Worker.only_runs)
        .add_columns(Worker.refusals, running.scalar_subquery())
        .where(Worker.seen_at > Now() - _QUIET_SECONDS)
        .order_by(Worker.name)
    )
    return [LiveWorker(*row) for row in connection.execute(query)]
