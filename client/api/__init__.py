"""cobeam from Python: all that a command does. Rows come as pandas data frames."""

import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from sqlalchemy import Connection

from cobeam.analysis.comparison import compare, pair_up
from cobeam.analysis.formats import arrow_batches
from cobeam.api import calibration, experiments, judges, listings
from cobeam.api.diagnosis import diagnose
from cobeam.api.execution import Executor
from cobeam.api.export import export_run, write_report
from cobeam.api.status import read_status
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.audit import Disagreement
from cobeam.reasoning.errors import EngineError, IncompleteError, InputError, OutageError
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.planning import plan_run
from cobeam.scheduler.spec import RunSpec, split_placement
from cobeam.scheduler.submission import resume_run
from cobeam.scheduler.trace_import import import_traces
from cobeam.storage import jobs
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.storage.records import ProblemRecord, load_record
from cobeam.storage.runs import delete_run, find_run
from cobeam.storage.summary import failures, list_runs, summarise
from cobeam.storage.view_rows import ViewRows
from cobeam.worker.options import TrainingOptions, WorkerOptions

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    *("Client", "Layout", "WorkerOptions"),
    *("Disagreement", "EngineError", "IncompleteError", "InputError", "OutageError"),
    "Disagreement",
    "EngineError",
    "IncompleteError",
    "InputError",
    "OutageError",
]


class Client:
    """Works on one database. `db` and `broker` default as they do on the command line."""

    def __init__(
        self,
        db: str | Database | None = None,
        broker: str | None = None,
        options: WorkerOptions | None = None,
    ) -> None:
        db = db or os.environ.get("COBEAM_DB") or DEFAULT_URL
        self.database = db if isinstance(db, Database) else Database(db)
        broker = broker or os.environ.get("COBEAM_BROKER") or None
        self.executor = Executor(self.database, broker, options or WorkerOptions())

    def submit(self, dataset: str | Path | None = None, *, method: str, **spec: Any) -> str:
        """Store a run and give its name. The keywords are `RunSpec`'s, with `from_file`."""
        plan = plan_run(RunSpec(method=method, **_spec(dataset, **spec)), self.database)
        self.executor.submit(plan)
        return plan.run.name

    def wait(self, run: str, timeout: float = math.inf) -> dict[str, Any]:
        """Give the run's summary once it has ended. Without a broker, the work is done here."""
        if count := self.executor.finish([self.run_id(run)], timeout):
            raise TimeoutError(f"run {run!r} still has {count} problems to do; wait again to go on")
        return self.summary(run)

    def run_experiment(
        self, file: str | Path, *, only: Collection[str] = (), dry_run: bool = False, **keys: Any
    ) -> "DataFrame":
        """Do an experiment's runs and give its table. `keys` replace those at the file's top."""
        experiment = Experiment(Path(file), keys, only)
        if dry_run:
            return _frame(experiments.list_runs(experiment))
        for wave, _ in experiments.submit_waves(self.executor, experiment):
            self.executor.finish(wave.values())
        return self.experiment(experiment.name)

    def serve(self, *models: str) -> None:
        """Be a worker until interrupted. It holds these models, named as ID or ID@DEVICE."""
        self.executor.serve(dict(map(split_placement, models)))

    def cancel(self, run: str) -> int:
        return self._change(run, jobs.cancel)

    def resume(self, run: str, settings: Mapping[str, object] = {}) -> int:
        """Let a run go on. `run_tokens` is the one setting that can be changed."""
        return self._change(run, partial(resume_run, given=settings))

    def retry(self, run: str) -> int:
        return self._change(run, jobs.retry)

    def delete(self, run: str) -> None:
        self._change(run, delete_run)

    def status(self, *runs: str, workers: bool = False) -> "DataFrame":
        found = read_status(self.database, runs or None)
        return _frame(found.workers if workers else found.runs)

    def doctor(self, *models: str) -> "DataFrame":
        url = self.database.url.render_as_string(hide_password=False)
        return _frame(diagnose(url, self.executor.broker_url, models))

    def run_id(self, run: str) -> int:
        return int(self._read(find_run, run))

    def runs(self) -> "DataFrame":
        return _frame(self._read(list_runs))

    def summary(self, run: str) -> dict[str, Any]:
        return dict(self._read(summarise, self.run_id(run)))

    def failures(self, run: str) -> list[tuple[str, int]]:
        """Give each cause and how many problems it failed, the most common first."""
        return list(self._read(failures, self.run_id(run)))

    def experiment(self, name: str, measure: str = "accuracy") -> "DataFrame":
        return _frame(experiments.experiment_table(self.database, name, measure))

    def results(self, run: str) -> "DataFrame":
        return self.trail(run, "results")

    def trail(self, run: str, table: str) -> "DataFrame":
        """Give the run's rows of a view, which is named without its `v_`."""
        with self.view(run, table) as view:
            return arrow_batches(view).read_pandas()

    @contextmanager
    def view(self, run: str, table: str) -> Iterator[ViewRows]:
        """Stream the rows that `trail` gives at once."""
        with self.database.read() as connection:
            find_run(connection, run)
            yield ViewRows(connection, run, table)

    def show(self, run: str, problem: str) -> ProblemRecord:
        return cast(ProblemRecord, self._read(load_record, run, str(problem)))

    def compare(self, *runs: str, flips: bool = False) -> "DataFrame":
        with self.database.read() as connection:
            records = compare(pairs := pair_up(connection, runs))
            return _frame([flip for pair in pairs for flip in pair.flips()] if flips else records)

    def sql(self, query: str) -> "DataFrame":
        """Run one read-only query."""
        from cobeam.storage.user_sql import read_only_query

        with read_only_query(self.database, query) as (columns, rows):
            return _frame(list(rows), columns)

    def export(
        self, run: str, output: str | Path, *, table: str | None = None, format: str | None = None
    ) -> list[Path]:
        return list(self._read(export_run, run, Path(output), table, format))

    def report(self, *runs: str, output: str | Path = "report.html") -> None:
        self._read(write_report, runs, Path(output))

    def verify(self, run: str) -> Counter[str]:
        """Count the values that follow from the run's other rows, or raise `Disagreement`."""
        from cobeam.analysis.verification import verify_run

        return Counter(self._read(verify_run, run))

    def regrade(self, run: str) -> int:
        """Extract, vote and grade again, and count the verdicts that changed."""
        from cobeam.worker.grading.regrading import regrade_run

        return regrade_run(self.database, run)

    def grade(self, file: str | Path, kind: Kind | None = None) -> "DataFrame":
        from cobeam.worker.grading.files import COLUMNS, grade_file

        return _frame(grade_file(Path(file), kind), COLUMNS)

    def methods(self, method: str | None = None) -> "DataFrame":
        return _frame(listings.list_methods(method))

    def benchmarks(self) -> "DataFrame":
        return _frame(listings.list_benchmarks())

    def preview(self, dataset: str | Path, *, limit: int | None = None, **spec: Any) -> "DataFrame":
        found = RunSpec(method="", **_spec(dataset, **spec))
        read = read_dataset(str(dataset), found.copy, found.layout)
        return _frame(listings.list_problems(read, limit))

    def import_traces(self, file: str | Path, name: str, layout: Layout | None = None) -> None:
        import_traces(self.database, Path(file), name, layout or Layout())

    def calibrate(self, dataset: str | Path, **spec: Any) -> "DataFrame":
        given = _spec(dataset, **{"limit": calibration.PROBLEMS, **spec})
        return _frame(calibration.calibrate(self.executor, self.executor.finish, **given))

    def train_judge(
        self, *runs: str, output: str | Path, settings: Mapping[str, object] = {}, **options: Any
    ) -> "DataFrame":
        given = Path(output), settings, TrainingOptions(**options)
        return _frame(judges.train_judge(self.database, runs, *given))

    def evaluate_judge(
        self, judge: str, *runs: str, settings: Mapping[str, object] = {}, **options: Any
    ) -> "DataFrame":
        from cobeam.worker.training.evaluation import evaluate

        return _frame(
            list(evaluate(self.database, judge, runs, settings, TrainingOptions(**options)))
        )

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, query: Callable[..., Any], *arguments: object) -> Any:
        with self.database.read() as connection:
            return query(connection, *arguments)

    def _change(self, run: str, change: Callable[[Connection, int], int | None]) -> int:
        with self.database.write() as connection:
            return change(connection, find_run(connection, run)) or 0


def _spec(
    dataset: str | Path | None,
    models: str | Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    from_file: str | Path | None = None,
    **rest: Any,
) -> dict[str, Any]:
    return rest | {
        "dataset": None if dataset is None else str(dataset),
        "models": [models] if isinstance(models, str) else list(models),
        "settings": settings or {},
        "copy": None if from_file is None else Path(from_file),
    }


def _frame(rows: Sequence[Any], columns: Sequence[str] | None = None) -> "DataFrame":
    from pandas import DataFrame  # Slow to import, and no command needs it.

    return DataFrame(rows, columns=columns)
