"""Which workers can serve a run."""

from collections.abc import Collection, Sequence

from cobeam.scheduler.models.servers import is_served
from cobeam.storage.runs import Ensemble, WaitingRun
from cobeam.storage.workers import LiveWorker


def holds_models(held: Collection[str], ensemble: Ensemble) -> bool:
    """Say whether a worker holds the local models. One that names none loads any."""
    return not held or all(name in held or is_served(name) for name in ensemble.revisions)


def why_unserved(run_id: int, ensemble: Ensemble, live: Sequence[LiveWorker]) -> str | None:
    """Say why no live worker can serve the run; None if one can."""
    willing = [w for w in live if w.only_runs is None or run_id in w.only_runs]
    able = [worker for worker in willing if holds_models(worker.holds, ensemble)]
    causes = [w.refusals.get(ensemble.queue) or w.refusals.get(str(run_id)) for w in able]
    if causes:
        return causes[0] if all(causes) else None
    if willing:
        return f"none holds {' and '.join(ensemble.revisions)}"
    return "start one with `cobeam worker`, or use `cobeam resume`"


def choose_run(
    runs: Sequence[WaitingRun], current_queue: str | None, served_by_others: Collection[str]
) -> WaitingRun | None:
    """Choose among the runs that a worker can serve, given most urgent and smallest first.

    It leaves its queue only for a higher priority, or for a smaller run that nobody else serves.
    Sizes never change, so it cannot be drawn back and forth.
    """
    urgent = [run for run in runs if run.priority == runs[0].priority]
    fitting = (r for r in urgent if r.queue == current_queue or r.queue not in served_by_others)
    return next(fitting, urgent[0] if urgent else None)
