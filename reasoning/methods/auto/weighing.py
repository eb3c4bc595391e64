"""What a trace's vote is worth, by its confidence and by slips that show without a model."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.choices import LETTERS
from cobeam.reasoning.methods.auto.arithmetic import check_sums
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.trail import Trace


class Question(Protocol):
    @property
    def question(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def choices(self) -> Sequence[str]: ...


def find_flaws(problem: Question, solution: str, answer: str | None, *, chat: bool) -> list[str]:
    """Name a solution's slips. A chat has none, as a reasoning model goes back on its own."""
    if chat or answer is None or problem.kind not in ("number", "choice"):
        return []
    if problem.kind == "number":
        checks = check_sums(problem.question, solution, answer)
    else:
        checks = check_option(problem.choices, solution, answer)
    return [flaw for flaw, found in checks.items() if found]


def check_option(choices: Sequence[str], solution: str, letter: str) -> dict[str, bool]:
    if not (option := _words(dict(zip(LETTERS, choices, strict=False)).get(letter, ""))):
        return {}
    working, marker, rest = solution.rpartition(f"({letter})")
    quoted = _words(rest.partition("\n")[0]) if marker else ""
    return {
        "option not reached": option not in _words(working if marker else solution),
        "option misquoted": option not in quoted and quoted not in option,
    }


def _words(text: str) -> str:
    """Put each word between spaces, so that "2" is not found in "12"."""
    words = re.findall(r"\w+", text.casefold())
    return f" {' '.join(words)} " if words else ""


@dataclass(frozen=True)
class VoteFeatures:
    model: str
    answered: bool
    confidence: float  # The mean over its tokens; 0 if none were stored.
    flaws: Sequence[str]

    @classmethod
    def of(cls, trace: Trace, problem: Question, prompt: Prompt) -> "VoteFeatures":
        flaws = find_flaws(problem, trace.text, trace.answer, chat=prompt.chat)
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
