"""Trains a judge on the traces of stored runs, and measures it on those that it has not seen."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE
from cobeam.scheduler.planning.roles import is_held_out
from cobeam.storage.database import Database
from cobeam.worker.options import TrainingOptions

log = logging.getLogger(__name__)


def train_judge(
    database: Database,
    runs: Sequence[str],
    folder: Path,
    settings: Mapping[str, object],
    options: TrainingOptions,
    report: Callable[[int, int], None] = lambda _done, _total: None,
) -> list[dict[str, object]]:
    """Save a new judge in `folder`, and give a row for each run that has problems held out."""
    if str(folder) in (PROBE, ORACLE):
        raise InputError(f"{folder} is the name of a built-in judge; choose another folder")
    check_new_folder(folder)
    from cobeam.worker.training import evaluation, examples, training

    held_out, pairs = set(), options.pairs_per_problem

    def for_training(run: str, key: str) -> bool:
        if is_unseen := is_held_out(key, options.holdout):
            held_out.add(run)
        return not is_unseen

    given, found = {**settings, "judge": str(folder)}, []
    for run in runs:
        wanted = partial(for_training, run)
        found += examples.load_examples(database, run, given, wanted, pairs, options.seed)
    log.info("Training on %d pairs from %d problems", len(found), len({e.question for e in found}))
    training.train(found, options, folder, report)
    log.info("Saved the judge; use it with --set judge=%s", folder)
    unseen = [run for run in runs if run in held_out]
    return list(evaluation.evaluate(database, str(folder), unseen, settings, options))


def check_new_folder(folder: Path) -> None:
    """Make sure, before any training, that the folder can take what is trained."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; choose a new folder")
    except OSError as error:
        raise InputError(f"cannot use the folder {folder}: {error.strerror}") from error
