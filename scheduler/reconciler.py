"""Keeps the queue in step with SQL. Every worker runs this; there is no leader."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, groupby, islice, zip_longest

from sqlalchemy import Connection

from cobeam.scheduler.broker import Broker
from cobeam.storage import jobs
from cobeam.storage.database import Database
from cobeam.storage.runs import WaitingRun, runs_with_waiting_jobs, storing_confidences

log = logging.getLogger(__name__)


def refill(
    database: Database, broker: Broker, queue: str, window: int, only: Collection[int] | None = None
) -> None:
    """Publish the next waiting jobs if the queue is empty. Equal priorities take turns.

    Nothing records what was published, so a lost message needs no repair: its job is still
    waiting at the next refill. Nor can duplicates pile up, as only an empty queue gets more.
    """
    if broker.length(queue):
        return
    job_ids: list[int] = []
    with database.read() as connection:
        waiting = [run for run in runs_with_waiting_jobs(connection, only) if run.queue == queue]
        for _, equals in groupby(waiting, lambda run: run.priority):
            if (room := window - len(job_ids)) > 0:
                shares = _shares(connection, list(islice(equals, room)), room)
                job_ids += filter(None, chain.from_iterable(zip_longest(*shares)))
    broker.publish(queue, job_ids[:window])


def _shares(connection: Connection, runs: Sequence[WaitingRun], most: int) -> list[list[int]]:
    """List each run's next jobs, with only one of any twins.

    That is the one that stores confidences, as its traces serve the others too.
    """
    first = storing_confidences(connection, [run.id for run in runs]) if len(runs) > 1 else ()
    shares, taken = {}, defaultdict[object, set[str]](set)
    for run in sorted(runs, key=lambda run: run.id not in first):
        found, pool = jobs.next_jobs(connection, run.id, most), taken[run.trace_pool or run.id]
        shares[run] = [job_id for job_id, problem in found.items() if problem not in pool]
        pool.update(found.values())
    return [shares[run] for run in runs]


class LeaseWatch:
    """Puts back jobs with lapsed leases, once their holders have had time to renew them."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self.hold_off()

    def hold_off(self) -> None:
        """Wait a whole lease, as after an outage all may have lapsed though workers are well."""
        self._due = time.monotonic() + self._lease_seconds

    def check(self) -> None:
        if time.monotonic() < self._due:
            return
        with self._database.write() as connection:
            if lapsed := jobs.expire_leases(connection):
                log.warning("put back %d jobs whose worker has gone quiet", lapsed)
        self._due = time.monotonic() + self._lease_seconds / 6
