"""Gets runs done: by the workers on a broker, or without one in this process."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy.exc import OperationalError

from cobeam.scheduler.planning import Plan
from cobeam.scheduler.submission import find_same_run, store_run
from cobeam.storage.database import Database
from cobeam.worker.options import WorkerOptions

if TYPE_CHECKING:
    from cobeam.worker.service.worker import Worker


class Executor:
    """Workers fill the queue from SQL themselves, so storing a run is all it takes to submit it."""

    def __init__(self, database: Database, broker_url: str | None, options: WorkerOptions) -> None:
        self.database = database
        self._broker_url, self._options = broker_url, options

    def submit(self, plan: Plan, *, to_work_now: bool = False) -> int:
        """A broker that is away, or weights that will not load, leave no run behind."""
        if self._broker_url:
            from cobeam.scheduler.broker import Broker

            Broker(self._broker_url).check()
        elif to_work_now and self._is_new(plan):
            self._worker.model_cache.load(plan.run.ensemble)
        return store_run(self.database, plan)

    def work(self, run_ids: Collection[int], unfinished: Callable[[], bool]) -> None:
        if not self._broker_url:
            if unfinished():
                self._worker.serve(unfinished, run_ids)
            return
        while True:
            with suppress(OperationalError):  # The workers outlast an outage, and so does this.
                if not unfinished():
                    return
            time.sleep(0.5)

    @cached_property
    def _worker(self) -> "Worker":
        from cobeam.scheduler.broker import Broker
        from cobeam.worker.service.worker import Worker

        return Worker(self.database, Broker(None), self._options)

    def _is_new(self, plan: Plan) -> bool:
        with self.database.read() as connection:
            return find_same_run(connection, plan) is None
