"""Trains a verifier on the traces of stored runs, and measures it on those it has not seen."""

import logging
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from cobeam.api.judges import check_new_folder
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.verifier import SavedVerifier
from cobeam.scheduler.planning.roles import is_held_out, open_verifier
from cobeam.storage.database import Database
from cobeam.worker.models.cache import ModelCache
from cobeam.worker.options import WorkerOptions
from cobeam.worker.training.probe import fit_probe, measure_probe
from cobeam.worker.training.states import MarkedStates, StoredStates

log = logging.getLogger(__name__)

Report = Callable[[int, int], None]  # Given the problems read, and all.


def train_verifier(
    database: Database,
    runs: Sequence[str],
    folder: Path,
    holdout: float,
    options: WorkerOptions,
    device: str | None = None,
    report: Report = lambda _done, _total: None,
) -> list[dict[str, object]]:
    """Save a new verifier in `folder`, and give a row for each run that has problems held out."""
    sources = [StoredStates(database, name) for name in dict.fromkeys(runs)]
    first = sources[0]
    for other in (each for each in sources if each.writer.revision != first.writer.revision):
        raise InputError(f"runs {first.name!r} and {other.name!r} are of different weights")
    check_new_folder(folder)
    found = _read(sources, lambda _key: True, options, device, report)
    seen = [p for own in found.values() for p in own if not is_held_out(p.question, holdout)]
    log.info("Training on %d traces of %d problems", sum(len(p.right) for p in seen), len(seen))
    probe, trained_on = fit_probe(seen), frozenset(problem.question for problem in seen)
    SavedVerifier(probe, first.writer.name, first.writer.revision, trained_on).save(folder)
    log.info("Saved the verifier; use it in auto with --set verifier=%s", folder)
    unseen = {name: [p for p in own if p.question not in trained_on] for name, own in found.items()}
    return [{"run": name, **measure_probe(probe, own)} for name, own in unseen.items() if own]


def evaluate_verifier(
    database: Database,
    folder: str,
    runs: Sequence[str],
    options: WorkerOptions,
    device: str | None = None,
    report: Report = lambda _done, _total: None,
) -> list[dict[str, object]]:
    sources = [StoredStates(database, name) for name in dict.fromkeys(runs)]
    verifier, *_ = [open_verifier(folder, [source.writer]) for source in sources]
    found = _read(sources, lambda key: key not in verifier.trained_on, options, device, report)
    for name in (name for name, own in found.items() if not own):
        raise InputError(
            f"run {name!r} has no graded traces of problems that {folder} has not seen"
        )
    return [{"run": name, **measure_probe(verifier.probe, own)} for name, own in found.items()]


def _read(
    sources: Sequence[StoredStates],
    wanted: Callable[[str], bool],
    options: WorkerOptions,
    device: str | None,
    report: Report,
) -> dict[str, list[MarkedStates]]:
    problems = {source: source.problems(wanted) for source in sources}
    models, done, total = ModelCache(options), count(1), sum(map(len, problems.values()))
    return {
        source.name: source.read(
            own, models, options.cache_gb, device, lambda: report(next(done), total)
        )
        if own
        else []
        for source, own in problems.items()
    }
