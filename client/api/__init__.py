"""cobeam from Python: all that a command does. Rows come as pandas data frames."""

import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from sqlalchemy import Connection

from cobeam.analysis.comparison import compare, pair_up
from cobeam.analysis.formats import arrow_batches
from cobeam.analysis.selection import runs_named
from cobeam.analysis.status import read_status
from cobeam.api import calibration, dry_runs, experiments, judges, listings
from cobeam.api.conversions import Data, as_frame, spec_fields
from cobeam.api.diagnosis import diagnose
from cobeam.api.execution import Executor
from cobeam.api.export import export_files, write_plot, write_report
from cobeam.api.viewing import serving
from cobeam.api.watch import progress_bar
from cobeam.plots import Plot
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.audit import Disagreement
from cobeam.reasoning.errors import EngineError, IncompleteError, InputError, OutageError
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.planning import check_name, plan_run
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.scheduler.spec import RunSpec, one_question, split_placement
from cobeam.scheduler.submission import resume_run, retry_run
from cobeam.scheduler.trace_import import import_traces
from cobeam.storage import jobs
from cobeam.storage.archive import open_archive
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.storage.records import ProblemRecord, load_record
from cobeam.storage.runs import delete_run, find_run
from cobeam.storage.summary import failures, list_runs, summarise, summarise_by
from cobeam.storage.view_rows import ViewRows
from cobeam.worker.options import TrainingOptions, WorkerOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

__all__ = [
    *("Client", "Layout", "WorkerOptions"),
    *("Disagreement", "EngineError", "IncompleteError", "InputError", "OutageError"),
    "Disagreement",
    "EngineError",
    "IncompleteError",
    "OutageError",
    "read_dataset",
    "InputError",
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

    def submit(self, dataset: "Data | None" = None, *, method: str, **spec: Any) -> str:
        """Store a run and give its name. The keywords are `RunSpec`'s, with `from_file`."""
        plan = plan_run(RunSpec(method=method, **spec_fields(dataset, **spec)), self.database)
        self.executor.submit(plan)
        return plan.run.name

    def estimate(
        self, dataset: "Data | None" = None, *, method: str, **spec: Any
    ) -> dict[str, Any]:
        """Say what `submit` with these arguments would take, as `--dry-run` does."""
        return dry_runs.estimate_run(
            RunSpec(method=method, **spec_fields(dataset, **spec)), self.database
        )

    def wait(
        self, run: str, timeout: float = math.inf, *, progress: bool | None = None
    ) -> dict[str, Any]:
        """Give the run's summary once it has ended. Without a broker, the work is done here.

        A bar shows its `progress`, by default only in a notebook.
        """
        with progress_bar(progress) as show:
            count = self.executor.finish([self.run_id(run)], timeout, show)
        if count:
            raise TimeoutError(f"run {run!r} still has {count} problems to do; wait again to go on")
        return self.summary(run)

    def ask(
        self, question: str, *, answer: object = None, kind: Kind | None = None, **spec: Any
    ) -> ProblemRecord:
        """Solve one question as a run of its own, and give what `show` does."""
        run = self.submit(**one_question(question, answer, kind), **spec)
        self.wait(run)
        return self.show(run, "0")

    def run_experiment(
        self,
        file: str | Path,
        *,
        only: Collection[str] = (),
        dry_run: bool = False,
        progress: bool | None = None,
        **keys: Any,
    ) -> "DataFrame":
        """Do an experiment's runs and give its table. `keys` replace those at the file's top."""
        experiment = Experiment(Path(file), keys, only)
        if dry_run:
            return as_frame(dry_runs.list_runs(experiment, self.database))
        for wave, _ in experiments.submit_waves(self.executor, experiment):
            with progress_bar(progress) as show:
                self.executor.finish(wave.values(), show=show)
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
        return self._change(run, retry_run)

    def delete(self, run: str) -> None:
        self._change(run, delete_run)

    def status(self, *runs: str, workers: bool = False, problems: bool = False) -> "DataFrame":
        found = read_status(self.database, runs or None)
        return as_frame(found.workers if workers else found.problems if problems else found.runs)

    def doctor(self, *models: str) -> "DataFrame":
        url = self.database.url.render_as_string(hide_password=False)
        return as_frame(diagnose(url, self.executor.broker_url, models))

    def run_id(self, run: str) -> int:
        return int(self._read(find_run, run))

    def runs(self) -> "DataFrame":
        return as_frame(self._read(list_runs))

    def summary(self, run: str) -> dict[str, Any]:
        return dict(self._read(summarise, self.run_id(run)))

    def failures(self, run: str) -> list[tuple[str, int]]:
        """Give each cause and how many problems it failed, the most common first."""
        return list(self._read(failures, self.run_id(run)))

    def experiment(
        self, name: str, measure: str = "accuracy", by: str | None = None
    ) -> "DataFrame":
        return as_frame(experiments.experiment_table(self.database, name, measure, by))

    def results(self, run: str, *, by: str | None = None) -> "DataFrame":
        """Give a row for each problem or, `by` a column of the dataset, for each of its values."""
        if by:
            return as_frame(self._read(summarise_by, self.run_id(run), by))
        return self.trail(run, "results")

    def trail(self, run: str, table: str) -> "DataFrame":
        """Give the run's rows of a view, which is named without its `v_`."""
        with self.view(run, table) as view:
            return arrow_batches(view).read_pandas()

    @contextmanager
    def view(self, run: str, table: str) -> Iterator[ViewRows]:
        """Stream the rows that `trail` gives at once."""
        with self.database.read() as connection:
            yield ViewRows(connection, runs_named(connection, [run]), table)

    def show(self, run: str, problem: str) -> ProblemRecord:
        return cast(ProblemRecord, self._read(load_record, run, str(problem)))

    def compare(self, *runs: str, flips: bool = False, by: str | None = None) -> "DataFrame":
        with self.database.read() as connection:
            records = compare(pairs := pair_up(connection, runs, by))
            return as_frame([flip for pair in pairs for flip in pair.flips()] if flips else records)

    def sql(self, query: str) -> "DataFrame":
        """Run one read-only query."""
        from cobeam.storage.user_sql import read_only_query

        with read_only_query(self.database, query) as (columns, rows):
            return as_frame(list(rows), columns)

    def export(
        self,
        run: str,
        output: str | Path,
        *,
        table: str | None = None,
        training: str | None = None,
        format: str | None = None,
    ) -> list[Path]:
        with self.database.snapshot() as connection:
            return export_files(connection, run, Path(output), table, training, format)

    def import_runs(self, file: str | Path, name: str | None = None) -> list[str]:
        """Store the runs of an exported .cobeam file, and list them."""
        with open_archive(Path(file)) as archive:
            return archive.import_into(self.database, name and check_name(name))

    def report(self, *runs: str, output: str | Path = "report.html") -> None:
        with self.database.snapshot() as connection:
            write_report(connection, runs, Path(output))

    def plot(self, *runs: str, kind: str = "budget", output: str | Path | None = None) -> "Figure":
        """Give a Matplotlib figure, and save it or its numbers if there is an `output`."""
        plot: Plot = self._read(Plot.read, kind, runs)
        if output:
            write_plot(plot, Path(output))
        return plot.figure()

    def plot_data(self, *runs: str, kind: str = "budget") -> "DataFrame":
        """Give a row for each point or bar of that figure."""
        return as_frame(self._read(Plot.read, kind, runs).rows)

    def live_view(self, *runs: str, port: int = 0) -> AbstractContextManager[str]:
        """Serve the page of `cobeam view` during a `with` block, which is given its address."""
        return serving(self.database, runs, port)

    def verify(self, run: str) -> Counter[str]:
        """Count the values that follow from the run's other rows, or raise `Disagreement`."""
        from cobeam.analysis.verification import verify_run

        return Counter(self._read(verify_run, run))

    def regrade(self, run: str, settings: Mapping[str, object] = {}) -> int:
        """Extract, vote and grade again, and count the verdicts that changed."""
        from cobeam.api.regrading import regrade

        return regrade(self.database, run, settings, self.executor.options)

    def grade(self, file: str | Path, kind: Kind | None = None, tolerance: str = "") -> "DataFrame":
        from cobeam.worker.grading.files import COLUMNS, grade_file

        return as_frame(grade_file(Path(file), kind, tolerance), COLUMNS)

    def methods(self, method: str | None = None) -> "DataFrame":
        return as_frame(listings.list_methods(method))

    def benchmarks(self) -> "DataFrame":
        return as_frame(listings.list_benchmarks())

    def preview(self, dataset: Data, *, limit: int | None = None, **spec: Any) -> "DataFrame":
        read = Catalogue().dataset_of(RunSpec(method="", **spec_fields(dataset, **spec)))
        return as_frame(listings.list_problems(read, limit))

    def import_traces(self, file: str | Path, name: str, layout: Layout | None = None) -> None:
        import_traces(self.database, Path(file), name, layout or Layout())

    def calibrate(
        self, dataset: Data, verifier: str | Path | None = None, **spec: Any
    ) -> "DataFrame":
        given = spec_fields(dataset, **{"limit": calibration.PROBLEMS, **spec})
        given["verifier"] = verifier and Path(verifier)
        return as_frame(calibration.calibrate(self.executor, self.executor.finish, **given))

    def train_judge(
        self, *runs: str, output: str | Path, settings: Mapping[str, object] = {}, **options: Any
    ) -> "DataFrame":
        given = Path(output), settings, TrainingOptions(**options)
        return as_frame(judges.train_judge(self.database, runs, *given))

    def evaluate_judge(
        self, judge: str, *runs: str, settings: Mapping[str, object] = {}, **options: Any
    ) -> "DataFrame":
        from cobeam.worker.training.evaluation import evaluate

        return as_frame(
            list(evaluate(self.database, judge, runs, settings, TrainingOptions(**options)))
        )

    def train_verifier(
        self,
        *runs: str,
        output: str | Path,
        holdout: float = TrainingOptions.holdout,
        device: str | None = None,
    ) -> "DataFrame":
        from cobeam.api.verifiers import train_verifier

        given = Path(output), holdout, self.executor.options, device
        return as_frame(train_verifier(self.database, runs, *given))

    def evaluate_verifier(
        self, folder: str | Path, *runs: str, device: str | None = None
    ) -> "DataFrame":
        from cobeam.api.verifiers import evaluate_verifier

        return as_frame(
            evaluate_verifier(self.database, str(folder), runs, self.executor.options, device)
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
