"""Each model's part in a run's searches."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cobeam.analysis.comparison import ComparedRun
from cobeam.reasoning.audit import authors_of
from cobeam.storage.records import ProblemRecord
from cobeam.storage.summary import lock_in

STAGES = ("first", "middle", "last")


@dataclass
class RoundShares:
    quota: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    kept: dict[str, float] = field(default_factory=lambda: defaultdict(float))


class Shares:
    """Sums each model's quotas and kept steps. Co-authors of a step share it evenly."""

    def __init__(self, side: ComparedRun, others: Sequence[ComparedRun]) -> None:
        self.name, self.models = side.name, side.run.generators
        self.quota_rule = side.run.typed_settings.report_labels.get("quotas", "")
        self.lock_in = lock_in(side.connection, side.run_id)
        self.rounds: dict[int, RoundShares] = defaultdict(RoundShares)
        self._from_capable: dict[str, list[float]] = defaultdict(list)
        # A model is capable of a problem if its greedy run, among the others, got it right.
        self._capable: dict[str, set[str]] = {}
        greedy = [other for other in others if other.run.declared.rates_model]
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
        for row in record.quotas:
            self.rounds[row.round].quota[row.model] += row.quota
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
