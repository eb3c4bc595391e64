"""Gets runs done: by the workers on a broker, or without one in this process."""

import logging
import math
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy.exc import OperationalError

from cobeam.api.watch import Show, Watch
from cobeam.scheduler.identity import find_same_run
from cobeam.scheduler.planning import Plan
from cobeam.scheduler.submission import store_run
from cobeam.storage.database import Database
from cobeam.worker.options import WorkerOptions

if TYPE_CHECKING:
    from cobeam.worker.service.worker import Worker

log = logging.getLogger(__name__)


class Executor:
    """Submits runs and sees them done. Storing one is enough, as workers fill the queue."""

    def __init__(self, database: Database, broker_url: str | None, options: WorkerOptions) -> None:
        self.database = database
        self.broker_url, self.options = broker_url, options

    def submit(self, plan: Plan, *, to_work_now: bool = False) -> int:
        """Store a run, unless its broker is away or its weights will not load."""
        if self.broker_url:
            from cobeam.scheduler.broker import Broker

            Broker(self.broker_url).check()
        elif to_work_now and self._is_new(plan):
            self._worker.model_cache.load(plan.run.ensemble)
        return store_run(self.database, plan)

    def finish(
        self, run_ids: Collection[int], timeout: float = math.inf, show: Show = lambda *_: None
    ) -> int:
        """Work or wait until the runs have ended or time is up, and count the problems left."""
        deadline, watch = time.monotonic() + timeout, Watch(self.database, run_ids, show)
        self._work(run_ids, lambda: watch.unfinished() and time.monotonic() < deadline)
        return watch.left

    def serve(self, models: Mapping[str, str | None]) -> None:
        """Hold these models, each on its device, and serve the queue until interrupted."""
        worker = self._new_worker(self.broker_url, replace(self.options, models=models))
        worker.model_cache.preload()
        log.info("Worker %s is serving %s", worker.name, self.database)
        worker.serve()

    def _work(self, run_ids: Collection[int], unfinished: Callable[[], bool]) -> None:
        if not self.broker_url:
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
        return self._new_worker(None, self.options)

    def _new_worker(self, broker_url: str | None, options: WorkerOptions) -> "Worker":
        from cobeam.scheduler.broker import Broker
        from cobeam.worker.service.worker import Worker

        return Worker(self.database, Broker(broker_url), options)

    def _is_new(self, plan: Plan) -> bool:
        with self.database.read() as connection:
            return find_same_run(connection, plan) is None
