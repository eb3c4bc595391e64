"""Gives models that run outside the engine the interfaces that methods expect."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Comparison, Completion


@dataclass(frozen=True)
class Specialist:
    name: str
    ask: Callable[[Sequence[Any]], Awaitable[list[list[Any]]]]
    count: Callable[[Cost], None]


class ClassifierJudge(Specialist):
    async def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        return [Comparison(*answer) for answer in await self.ask(pairs)]


class PairwiseRewards(Specialist):
    async def rate(self, question: str, solutions: Sequence[Sequence[str]]) -> list[list[float]]:
        """Give the row means of M - Mᵀ, where M has each solution's margin over each other."""
        texts = ["\n".join(step.strip() for step in steps) for steps in solutions]
        pairs = list(permutations(range(len(texts)), 2))
        answers = await self.ask([(question, texts[a], texts[b]) for a, b in pairs])
        totals = [0.0] * len(texts)
        for (first, second), (margin, tokens) in zip(pairs, answers, strict=True):
            totals[first] += margin
            totals[second] -= margin
            self.count(Cost(scored_tokens=tokens))
        return [[total / len(texts)] for total in totals]


class Seq2SeqFuser(Specialist):
    async def fuse(self, request: str, max_tokens: int) -> Completion:
        ((text, _, written, ending),) = await self.ask([(request, max_tokens)])
        self.count(Cost(generated_tokens=written))
        return Completion(text, written, ending)
