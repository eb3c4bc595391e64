"""Each model's part in a run's searches. Co-authors of a step share it evenly."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from sqlalchemy import func, select

from cobeam.analysis.comparison import ComparedRun
from cobeam.reasoning.audit import authors_of
from cobeam.storage.summary import lock_in
from cobeam.storage.tables import Candidate, Job, Quota

STAGES = ("first", "middle", "last")


@dataclass
class RoundShares:
    locked: int  # The problems in which one model had every slot.
    problems: int
    quota: dict[str, float] = field(default_factory=dict)
    kept: dict[str, float] = field(default_factory=lambda: defaultdict(float))


def shares_by_round(side: ComparedRun) -> dict[int, RoundShares]:
    """Sum each model's quotas and kept steps; nothing unless several models took turns."""
    connection, of_run = side.connection, Job.run_id == side.run_id
    rounds = {n: RoundShares(*each) for n, each in sorted(lock_in(connection, side.run_id).items())}
    if not rounds:
        return {}
    quotas = select(Quota.round, Quota.model, func.sum(Quota.quota)).join(Job).where(of_run)
    for number, model, quota in connection.execute(quotas.group_by(Quota.round, Quota.model)):
        rounds[number].quota[model] = float(quota)
    kept = select(Candidate.round, Candidate.authors, func.count().label("steps")).join(Job)
    kept = kept.where(of_run, Candidate.kept_until.is_not(None))
    for row in connection.execute(kept.group_by(Candidate.round, Candidate.authors)):
        for model in (authors := authors_of(row, side.run.generators)):
            rounds[row.round].kept[model] += row.steps / len(authors)
    return rounds


def steps_from_capable(side: ComparedRun, others: Sequence[ComparedRun]) -> dict[str, list[float]]:
    """Give, by stage, each problem's share of kept steps that a capable model wrote.

    A model is capable of a problem if its greedy run, among the `others`, got it right.
    """
    models, capable = side.run.generators, {}
    greedy = [other for other in others if other.run.declared.rates_model]
    for key, graded in side.graded.items() if len(models) > 1 else ():
        right = {g.run.generators[0]: g.graded[key].correct for g in greedy if key in g.graded}
        if right.keys() >= set(models):
            capable[graded.problem_id] = {model for model in right if right[model]}
    query = select(Job.problem_id, Candidate.round, Candidate.authors).join_from(Candidate, Job)
    query = query.where(Job.run_id == side.run_id, Candidate.kept_until.is_not(None))
    parts: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in side.connection.execute(query) if capable else ():
        if row.problem_id in capable:
            share = fmean(model in capable[row.problem_id] for model in authors_of(row, models))
            parts[row.problem_id][row.round].append(share)
    found = defaultdict(list)
    for rounds in parts.values():
        numbers = sorted(rounds)
        for stage, place in zip(STAGES, (0, (len(numbers) - 1) // 2, -1), strict=True):
            found[stage].append(fmean(rounds[numbers[place]]))
    return found
