"""Chooses and weighs the models for `auto`, by their graded traces of the same problems."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from cobeam.api.execution import Executor
from cobeam.api.judges import check_new_folder
from cobeam.reasoning.errors import IncompleteError, InputError
from cobeam.reasoning.formats import renumber, split_key
from cobeam.reasoning.methods import auto, self_consistency
from cobeam.reasoning.methods.auto.settings import AutoSettings
from cobeam.scheduler.identity import fingerprint
from cobeam.scheduler.planning import Plan, check_models, plan_run
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.scheduler.planning.roles import check_local
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.database import Database
from cobeam.storage.outcomes import trace_marks
from cobeam.storage.progress import run_progress
from cobeam.storage.summary import summarise

log = logging.getLogger(__name__)

_LEAST_TRUST = 1 / 3  # Dropping a member gained accuracy at 0.15, and lost some at 0.46 and 0.62.
_FEWEST_PROBLEMS = 10
TRACES, PROBLEMS = 4, 40


@dataclass(frozen=True)
class Trial:
    run: str
    model: str
    right: int
    traces: int
    seconds: float

    @property
    def odds(self) -> float:
        return (self.right + 1) / (self.traces - self.right + 1)


@dataclass(frozen=True)
class Member:
    model: str
    accuracy: float  # Of a single trace.
    seconds: float
    trust: float
    kept: bool
    run: str


def calibrate(
    executor: Executor,
    work: Callable[[Collection[int]], object],
    verifier: Path | None,
    **spec: Any,
) -> list[Member]:
    """Have each model sample traces in a run of its own, which `work` finishes, and rate it.

    With a folder for a `verifier`, one is trained for the best model, which alone is kept.
    """
    spec["settings"] = {"traces": TRACES, **spec["settings"]}
    plans = _plan_runs(RunSpec(method=self_consistency.METHOD.name, **spec), executor.database)
    if verifier:
        for plan in plans:
            check_local(plan.run.members[0])
        check_new_folder(verifier)
    log.info("%s", plans[0].dataset.describe())
    ids = {plan.run.name: executor.submit(plan) for plan in plans}
    work(list(ids.values()))

    with executor.database.read() as connection:
        for name, run_id in ids.items():
            if run_progress(connection, run_id).state != "done":
                advice = f"`cobeam retry {name}`, then run this again"
                raise IncompleteError(f"run {name} is not complete; {advice}")
        trials = [_load_trial(connection, run_id) for run_id in ids.values()]
    if not any(trial.right for trial in trials):
        advice = f"see `cobeam results {trials[0].run}`"
        raise IncompleteError(f"no trace is right, so there is nothing to learn; {advice}")
    members = rate_members(trials)
    if not verifier:
        return members
    from cobeam.api.verifiers import train_verifier

    best = max(members, key=lambda member: (member.trust, -member.seconds))
    train_verifier(executor.database, [best.run], verifier, 0, executor.options, spec.get("device"))
    return [replace(member, kept=member is best) for member in members]


def _load_trial(connection: Connection, run_id: int) -> Trial:
    summary = summarise(connection, run_id)
    marks = [right for traces in trace_marks(connection, run_id).values() for _, right in traces]
    return Trial(summary["run"], summary["models"], sum(marks), len(marks), summary["seconds"])


def rate_members(trials: Sequence[Trial]) -> list[Member]:
    """Trust each model by its odds of writing a right trace, over those of the best model."""
    best = max(trials, key=lambda trial: (trial.odds, -trial.seconds))

    def rate(trial: Trial) -> Member:
        trust = round(trial.odds / best.odds, 2)
        kept, accuracy = trust >= _LEAST_TRUST, trial.right / trial.traces
        return Member(trial.model, accuracy, round(trial.seconds, 1), trust, kept, trial.run)

    return list(map(rate, trials))


def _plan_runs(spec: RunSpec, database: Database) -> list[Plan]:
    """Plan a run for each model, named after all that decides its traces."""
    check_models(auto.METHOD, spec.models, replay=False)
    with Catalogue() as catalogue:
        alone = (
            replace(spec, models=[model], settings=renumber(spec.settings, spec.models, [model]))
            for model in spec.models
        )
        plans = [plan_run(each, database, catalogue) for each in alone]
    graded = sum(problem.gold is not None for problem in plans[0].problems)
    if graded < _FEWEST_PROBLEMS:
        needed = f"at least {_FEWEST_PROBLEMS} problems with gold answers"
        raise InputError(f"calibration needs {needed}, not {graded}")
    return [replace(p, run=replace(p.run, name=f"calibrate-{fingerprint(p.run)}")) for p in plans]


def flags_for(members: list[Member], settings: dict[str, str], verifier: Path | None) -> list[str]:
    """List the flags that use these members, with the settings of their traces."""
    kept = [member for member in members if member.kept]
    trust = {"trust": ",".join(f"{member.trust:g}" for member in kept)} if len(kept) > 1 else {}
    given = renumber(settings, [each.model for each in members], [each.model for each in kept])
    known = AutoSettings.model_fields.keys() - {"traces"}
    shared = {key: value for key, value in given.items() if key in known or split_key(key)[0]}
    return [
        *(f"--model={member.model}" for member in kept),
        *(f"--set={key}={value}" for key, value in (trust | shared).items()),
        *[f"--set=verifier={verifier}"] * bool(verifier),
    ]
