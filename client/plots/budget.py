"""Accuracy against tokens: a curve for each vote, a line for each sweep, and points."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
from sqlalchemy import func, select

from cobeam.analysis.comparison import ComparedRun
from cobeam.analysis.statistics import majority_at, pass_at
from cobeam.plots.arms import Arm, find_arms, find_sweeps, with_interval
from cobeam.reasoning.cost import count_nodes
from cobeam.storage.tables import Job, Trace

_EVERY_SIZE_UP_TO = 8
_COMPARED_CHARACTERS = 1000  # Sampled traces have parted by then.
_MEASURED_PROBLEMS = 100


def rows(sides: Sequence[ComparedRun]) -> list[dict[str, Any]]:
    arms = find_arms([s for s in sides if any(g.distinct_tokens for g in s.graded.values())])
    votes = [arm for arm in arms if all(map(_is_vote, arm.sides))]
    found = [row for arm in votes for row in _curve(arm)]
    for sweep in find_sweeps([arm for arm in arms if arm not in votes]):
        for arm in sweep.arms:
            tokens = fmean(map(_tokens, arm.sides))
            accuracy = fmean(fmean(g.correct for g in side.graded.values()) for side in arm.sides)
            value = arm.first.run.settings[sweep.setting] if sweep.setting else None
            point = _point(arm, sweep.setting, value, tokens, accuracy, None)
            found.append(point | {"series": sweep.label})
    return found


def _point(
    arm: Arm, setting: str | None, value: object, tokens: float, accuracy: float, ceiling: object
) -> dict[str, Any]:
    return arm.row(
        setting=setting,
        value=value,
        tokens=tokens,
        unit=arm.first.run.length_unit,
        **with_interval("accuracy", accuracy, arm.problems),
        pass_at_k=ceiling,
        problems=arm.problems,
    )


def _tokens(side: ComparedRun) -> float:
    return fmean(graded.distinct_tokens for graded in side.graded.values())


def _is_vote(side: ComparedRun) -> bool:
    """Say whether every trace of a fair sample had one vote, and there are several."""
    uneven = select(Trace.job_id).join(Job).where(Job.run_id == side.run_id)
    uneven = uneven.where(func.coalesce(Trace.vote_weight, 0) != 1).limit(1)
    return side.most_traces > 1 and side.connection.scalar(uneven) is None


def _curve(arm: Arm) -> Iterator[dict[str, Any]]:
    most = min(side.most_traces for side in arm.sides)
    spread = np.geomspace(1, most, 2 * most.bit_length()).round().astype(int).tolist()
    sizes = sorted({*range(1, min(most, _EVERY_SIZE_UP_TO) + 1), *spread})
    problems = [traces for side in arm.sides for traces in side.marks]
    costs = np.mean([_costs(side, sizes) for side in arm.sides], axis=0)
    for k, tokens in zip(sizes, costs.tolist(), strict=True):
        ceiling = fmean(pass_at(k, [right for _, right in traces]) for traces in problems)
        accuracy = fmean(majority_at(k, traces) for traces in problems)
        yield _point(arm, "traces", k, tokens, accuracy, ceiling)


def _costs(side: ComparedRun, sizes: Sequence[int]) -> list[float]:
    """Estimate the distinct tokens of a vote of each size, so that all its traces give the run's.

    Traces share the question, and often their first words. The text shows how many.
    """
    some = select(Job.id).where(Job.run_id == side.run_id, Job.state == "done").order_by(Job.id)
    query = (
        select(Trace.job_id, Trace.tokens, func.length(Trace.text).label("characters"))
        .add_columns(func.substr(Trace.text, 1, _COMPARED_CHARACTERS).label("opening"))
        .where(Trace.job_id.in_(some.limit(_MEASURED_PROBLEMS)))
        .order_by(Trace.job_id, Trace.trace_index)
    )
    problems = [list(own) for _, own in groupby(side.connection.execute(query), lambda r: r.job_id)]

    def unshared(k: int) -> float:
        """Give the share of the first k traces' text that is no earlier one's beginning."""
        openings = [[row.opening for row in own[:k]] for own in problems]
        shared = sum(sum(map(len, texts)) - count_nodes(texts) for texts in openings)
        return 1 - shared / max(1, sum(row.characters for own in problems for row in own[:k]))

    generated = fmean(graded.generated_tokens for graded in side.graded.values())
    count, whole = fmean(map(len, side.marks)), _tokens(side)
    written = min(whole, generated * unshared(max(map(len, problems))))
    scale = written / unshared(max(map(len, problems))) / count
    return [whole - written + scale * k * unshared(k) for k in sizes]
