"""The rule of `auto`: how long a trace may grow, what its vote is worth, and when to stop."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from cobeam.reasoning.methods.auto.settings import AutoSettings
from cobeam.reasoning.methods.auto.slips import find_flaws
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import tally

_SHORT_TOKENS = 1000  # Up to here, a trace's length is not held against it.


@dataclass(frozen=True)
class Ballot:
    trace: Trace
    merit: float  # The logarithm of its worth beside other traces of its model.
    flaws: int


class Poll:
    """One problem's vote so far."""

    def __init__(self, task: Task, settings: AutoSettings, models: Sequence[str]) -> None:
        self._task, self._settings, self._models = task, settings, models
        self._trust = settings.trust_in(models)
        self._ballots: list[Ballot] = []
        self._written = Counter[str]()

    @property
    def voters(self) -> list[Trace]:
        return [ballot.trace for ballot in self._ballots]

    def next_writer(self) -> str | None:
        """Choose each model once, and after that in proportion to its trust. A replay has none."""
        return min(
            self._models, key=lambda m: self._written[m] / self._trust.get(m, 1), default=None
        )

    def limit(self, writer: str | None) -> float:
        """Give the most tokens with which the writer's next traces will still vote."""
        own = (t for t in self.voters if len(self._models) < 2 or t.model == writer)
        lengths = [trace.tokens for trace in own if trace.answer is not None]
        if not (lengths and self._settings.cutoff):
            return math.inf
        return max(_SHORT_TOKENS, int(self._settings.cutoff * fmean(lengths)))

    def note_drawn(self, traces: Sequence[Trace]) -> None:
        self._written.update(trace.model for trace in traces)

    def add(self, trace: Trace, score: float | None) -> None:
        """Let a trace vote. Its `score` is the verifier's log-odds that it is right."""
        merit = (score or 0) - math.log(max(trace.tokens, _SHORT_TOKENS))
        flaws = find_flaws(self._task, self._task.prompt_of(trace.model), trace)
        self._ballots.append(Ballot(trace, merit, len(flaws)))

    def weights(self) -> list[float]:
        """Weigh the votes. Merit shares out only a model's own, as its scale differs."""
        weights, by_model = [0.0] * len(self._ballots), defaultdict[str, dict[int, Ballot]](dict)
        for place, ballot in enumerate(self._ballots):
            if ballot.trace.answer is not None:
                by_model[ballot.trace.model][place] = ballot
        for model, own in by_model.items():
            top = max(ballot.merit for ballot in own.values())
            shares = {place: math.exp(ballot.merit - top) for place, ballot in own.items()}
            scale = self._trust.get(model, 1) / fmean(shares.values())
            for place, ballot in own.items():
                weights[place] = scale * shares[place] * self._settings.flaw_weight**ballot.flaws
        return weights

    async def is_settled(self) -> bool:
        """Say whether every model has been heard, and an answer leads by enough."""
        votes = await tally(self.voters, self._task.equivalent, self.weights())
        if not votes or len(self._written) < len(self._models):
            return False
        wanted = self._settings.lead - self._settings.impatience * self._written.total()
        return votes[0] - [*votes, 0][1] > wanted
