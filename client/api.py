"""cobeam from Python, for notebooks and scripts."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from cobeam.analysis.comparison import compare, pair_up
from cobeam.analysis.frames import arrow_batches
from cobeam.execution import Executor
from cobeam.reasoning.errors import EngineError, InputError, OutageError
from cobeam.scheduler.planning import plan_run
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import find_run
from cobeam.storage.summary import list_runs, summarise
from cobeam.storage.user_sql import read_only_query
from cobeam.storage.view_rows import ViewRows
from cobeam.worker.options import WorkerOptions

__all__ = ["Client", "EngineError", "InputError", "OutageError"]

Trail = Literal["candidates", "perplexities", "quotas", "traces", "judgements", "exchanges"]


class Client:
    """`db` and `broker` default as they do on the command line."""

    def __init__(self, db: str | None = None, broker: str | None = None) -> None:
        self._database = Database(db or os.environ.get("COBEAM_DB") or DEFAULT_URL)
        broker = broker or os.environ.get("COBEAM_BROKER") or None
        self._executor = Executor(self._database, broker, WorkerOptions())

    def submit(
        self,
        dataset: str | Path | None = None,
        *,
        method: str,
        models: str | Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        name: str | None = None,
        from_file: str | Path | None = None,
        traces_from: str | None = None,
        unseen_by: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        seed: int = 0,
        device: str | None = None,
        dtype: Literal["float32", "bfloat16", "float16"] | None = None,
        priority: int = 0,
    ) -> str:
        """Store a run, as `cobeam submit` does, and give its name."""
        spec = RunSpec(
            None if dataset is None else str(dataset),
            method,
            [models] if isinstance(models, str) else list(models),
            settings=settings or {},
            name=name,
            copy=None if from_file is None else Path(from_file),
            traces_from=traces_from,
            unseen_by=unseen_by,
            limit=limit,
            offset=offset,
            seed=seed,
            device=device,
            dtype=dtype,
            priority=priority,
        )
        plan = plan_run(spec, self._database)
        self._executor.submit(plan)
        return plan.run.name

    def wait(self, run: str, timeout: float = math.inf) -> dict[str, Any]:
        """The run's summary, once it has ended. Without a broker the work is done here."""
        deadline = time.monotonic() + timeout
        with self._database.read() as connection:
            run_id = find_run(connection, run)

        def left() -> int:
            with self._database.read() as connection:
                return run_progress(connection, run_id).left

        self._executor.work([run_id], lambda: left() > 0 and time.monotonic() < deadline)
        if count := left():
            raise TimeoutError(f"run {run!r} still has {count} problems to do; wait again to go on")
        with self._database.read() as connection:
            return summarise(connection, run_id)

    def runs(self) -> pd.DataFrame:
        with self._database.read() as connection:
            return pd.DataFrame(list_runs(connection))

    def results(self, run: str) -> pd.DataFrame:
        """The run's rows of `v_results`."""
        return self._frame(run, "results")

    def trail(self, run: str, table: Trail) -> pd.DataFrame:
        """The run's rows of the view of that name."""
        return self._frame(run, table)

    def compare(self, *runs: str) -> pd.DataFrame:
        with self._database.read() as connection:
            return pd.DataFrame(compare(pair_up(connection, runs)))

    def sql(self, query: str) -> pd.DataFrame:
        """One read-only query."""
        with read_only_query(self._database, query) as (columns, rows):
            return pd.DataFrame(list(rows), columns=columns)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _frame(self, run: str, table: str) -> pd.DataFrame:
        with self._database.read() as connection:
            find_run(connection, run)
            frame: pd.DataFrame = arrow_batches(ViewRows(connection, run, table)).read_pandas()
            return frame
