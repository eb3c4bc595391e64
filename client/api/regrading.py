"""Grades a stored run again, as it was graded or with another tolerance or grader."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.grading import GRADER_CHAT, GradingSettings
from cobeam.reasoning.methods import method_or_stand_in
from cobeam.scheduler.planning.cast import plan_grader
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.storage.database import Database
from cobeam.storage.problems import load_problems
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import RunRecord, find_run, load_run
from cobeam.worker.grading.regrading import regrade_run
from cobeam.worker.models.cache import ModelCache
from cobeam.worker.options import WorkerOptions
from cobeam.worker.solving.attempt import Resources
from cobeam.worker.solving.solver import Solver


def regrade(
    database: Database, name: str, given: Mapping[str, object], options: WorkerOptions
) -> int:
    """Regrade a run, and count the verdicts that changed. Its grader is loaded only if asked."""
    with database.read() as connection:
        run = load_run(connection, run_id := find_run(connection, name))
    if given:
        run = _with_grading(database, run_id, run, given)
    only_grader = replace(run, members=[m for m in run.members if m.role == "grader"])
    with ExitStack() as opened:

        @cache
        def solver() -> Solver:
            loaded = ModelCache(options).load(only_grader.ensemble)
            return opened.enter_context(closing(Solver(loaded, options.cache_gb)))

        async def ask(request: str) -> str:
            return await solver().ask_grader(only_grader, Resources(), request)

        return regrade_run(database, run_id, run, ask)


def _with_grading(
    database: Database, run_id: int, run: RunRecord, given: Mapping[str, object]
) -> RunRecord:
    known = list(filter(run.typed_settings.inherits, GradingSettings.model_fields))
    if others := given.keys() - known:
        raise InputError(f"regrade cannot change {min(others)}; only {', '.join(known)}")
    grading = method_or_stand_in("").resolve(given, run.grading.model_dump()).grading
    with database.read() as connection:
        problems, progress = load_problems(connection, run_id), run_progress(connection, run_id)
    if unfinished := progress.unfinished:
        raise InputError(f"run {run.name!r} has {unfinished:,} problems to go; finish it first")
    run = replace(run, settings={**run.settings, **grading.model_dump(include={*known})})
    if run.chosen is not None:
        run = replace(run, chosen=sorted({*run.chosen, *given}))
    if given.keys() == {"tolerance"}:
        return run
    others_of_run = [member for member in run.members if member.role != "grader"]
    with Catalogue() as catalogue:
        graders, templates = plan_grader(grading, problems, catalogue)
    # A model that the run has in another role too stays at that revision, path and dtype.
    same = {member.name: replace(member, role="grader") for member in others_of_run}
    kept = {k: t for k, t in run.templates.items() if k not in ("grader_prompt", GRADER_CHAT)}
    members = [*others_of_run, *(same.get(member.name, member) for member in graders)]
    return replace(run, members=members, templates=kept | templates)
