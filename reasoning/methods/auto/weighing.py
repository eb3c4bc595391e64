"""What a trace's vote is worth, by signs that cost no further model call."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from cobeam.reasoning.methods.auto.flaws import Question, find_flaws
from cobeam.reasoning.trail import Trace


@dataclass(frozen=True)
class VoteFeatures:
    model: str
    answered: bool
    confidence: float  # The mean over its tokens; 0 if none were stored.
    flaws: Sequence[str]

    @classmethod
    def of(cls, trace: Trace, problem: Question, *, chat: bool) -> "VoteFeatures":
        flaws = find_flaws(problem, trace.text, trace.answer, chat=chat)
        return cls(trace.model, trace.answer is not None, fmean(trace.confidences or [0]), flaws)


@dataclass(frozen=True)
class VoteWeights:
    trust: Mapping[str, float]  # 1 for a model that is not named.
    sharpness: float
    flaw_weight: float

    def weigh(self, traces: Sequence[VoteFeatures]) -> list[float]:
        """Weigh the votes. Confidence shares out only a model's own, as its scale differs."""
        weights = [0.0] * len(traces)
        for model in {trace.model for trace in traces if trace.answered}:
            own = {n: t for n, t in enumerate(traces) if t.model == model and t.answered}
            top = max(trace.confidence for trace in own.values())
            shares = {n: math.exp(self.sharpness * (t.confidence - top)) for n, t in own.items()}
            scale = self.trust.get(model, 1) / fmean(shares.values())
            for n, trace in own.items():
                weights[n] = scale * shares[n] * self.flaw_weight ** len(trace.flaws)
        return weights
