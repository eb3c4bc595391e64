"""Measures a judge on problems that it was not trained on."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from statistics import fmean

from scipy.stats import mannwhitneyu

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import prune
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE
from cobeam.reasoning.models import Comparison
from cobeam.scheduler.models.info import open_model_info
from cobeam.scheduler.planning import plan_run
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.database import Database
from cobeam.storage.problems import Problem
from cobeam.storage.runs import RunRecord
from cobeam.worker.models.cache import ModelCache
from cobeam.worker.options import TrainingOptions, WorkerOptions
from cobeam.worker.solving.attempt import Resources
from cobeam.worker.solving.solver import Solver
from cobeam.worker.training.examples import Example, load_examples

_PAIRS_AT_ONCE = 64


def evaluate(
    database: Database,
    judge: str,
    run_names: Sequence[str],
    given: Mapping[str, object],
    options: TrainingOptions,
) -> Iterator[dict[str, object]]:
    """Measure a judge on each run, set up exactly as a replay of that run would have it."""
    settings = {**given, "judge": judge}
    if judge in (PROBE, ORACLE):
        raise InputError(f"{judge} is not a pairwise judge; name a model or a trained judge")
    with open_model_info(judge) as info:
        seen = info.trained_on
    model_cache = ModelCache(WorkerOptions())
    for name in run_names:
        examples = load_examples(
            database, name, settings, lambda key: key not in seen, options.pairs_per_problem, 0
        )
        if not examples:
            raise InputError(f"run {name!r} has no pairs from problems that {judge} has not seen")
        spec = RunSpec(
            None,
            prune.METHOD.name,
            traces_from=name,
            settings=settings,
            unseen_by=judge,
            device=options.device,
        )
        run = plan_run(spec, database).run
        with closing(Solver(model_cache.load(run.ensemble), None)) as solver:
            found = asyncio.run(_compare(solver, run, examples))
        yield {"run": name, **measure(examples, found, run.settings["judge_threshold"])}


def measure(
    examples: Sequence[Example], found: Sequence[Comparison], threshold: float
) -> dict[str, object]:
    scored = list(zip(examples, found, strict=True))
    same = [comparison.probability for example, comparison in scored if example.same]
    different = [comparison.probability for example, comparison in scored if not example.same]
    wins = float(mannwhitneyu(same, different).statistic) if same and different else None
    return {
        "problems": len({example.question for example in examples}),
        "pairs": len(examples),
        "same_share": len(same) / len(examples),
        "auroc": None if wins is None else wins / (len(same) * len(different)),
        "true_negative_rate": fmean(p <= threshold for p in different) if different else None,
        "true_positive_rate": fmean(p > threshold for p in same) if same else None,
        "cut_pairs": sum(comparison.cut for comparison in found),
    }


async def _compare(solver: Solver, run: RunRecord, examples: Sequence[Example]) -> list[Comparison]:
    found = []
    for start in range(0, len(examples), _PAIRS_AT_ONCE):
        async with solver.attempt(run, Problem("", "", None, "text"), Resources()) as attempt:
            judge = attempt.roles().judge
            assert judge
            found += await judge.compare([e.pair for e in examples[start : start + _PAIRS_AT_ONCE]])
    return found
