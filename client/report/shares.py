"""Each model's part in a run's searches."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cobeam.analysis.comparison import ComparedRun
from cobeam.storage.records import ProblemRecord, authors_of

STAGES = ("first", "middle", "last")


@dataclass
class RoundShares:
    problems: int = 0
    locked: int = 0  # Problems in which one model had every slot.
    quota: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    kept: dict[str, float] = field(default_factory=lambda: defaultdict(float))


class Shares:
    """A step that several models wrote is split evenly among them."""

    def __init__(self, side: ComparedRun, others: Sequence[ComparedRun]) -> None:
        self.name, self.models = side.name, side.run.generators
        self.fixed = side.run.settings.get("fixed_quotas", False)
        self.rounds: dict[int, RoundShares] = defaultdict(RoundShares)
        self._from_capable: dict[str, list[float]] = defaultdict(list)
        # A model is capable of a problem if its greedy run, among the others, got it right.
        self._capable: dict[str, set[str]] = {}
        greedy = [other for other in others if other.run.method == "greedy"]
        for key, graded in side.graded.items():
            right = {g.run.generators[0]: g.graded[key].correct for g in greedy if key in g.graded}
            if right.keys() >= set(self.models):
                self._capable[graded.problem_id] = {model for model in right if right[model]}

    @property
    def capable_problems(self) -> int:
        return len(self._from_capable["first"])

    @property
    def from_capable(self) -> dict[str, float]:
        """The share of kept steps that capable models wrote, as in the CBS paper's Figure 3."""
        return {stage: fmean(self._from_capable[stage]) for stage in STAGES}

    def add(self, record: ProblemRecord) -> None:
        for number in {row.round for row in record.quotas}:
            quotas = {row.model: row.quota for row in record.quotas if row.round == number}
            shares = self.rounds[number]
            shares.problems += 1
            shares.locked += max(quotas.values()) == sum(quotas.values())
            for model, quota in quotas.items():
                shares.quota[model] += quota

        kept = defaultdict(list)
        for step in record.candidates if record.quotas else ():
            if step.kept:
                kept[step.round].append(authors := authors_of(step, self.models))
                for model in authors:
                    self.rounds[step.round].kept[model] += 1 / len(authors)
        if kept and (capable := self._capable.get(record.job.problem_id)) is not None:
            for stage, number in zip(STAGES, (1, (len(kept) + 1) // 2, len(kept)), strict=True):
                parts = [fmean(model in capable for model in authors) for authors in kept[number]]
                self._from_capable[stage].append(fmean(parts))
