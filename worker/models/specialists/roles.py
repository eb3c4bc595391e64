"""Runs models outside the engine, and gives them the interfaces that methods expect."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from threading import Lock
from typing import Any

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Comparison, Completion


class StandaloneModel:
    """A model outside the engine, which takes the questions of one problem at a time."""

    _answer: Callable[..., list[Any]]

    def __init__(self, name: str, model: Any, tokenizer: Any, _context: int) -> None:
        self.name, self.model, self._tokenizer, self._lock = name, model.eval(), tokenizer, Lock()

    def answer(self, questions: Sequence[Any]) -> tuple[list[list[Any]], Cost]:
        """Give the answers, each with its tokens second, and the cost of computing them."""
        with self._lock:
            started = time.perf_counter()
            found = [self._answer(*question) for question in questions]
            seconds = time.perf_counter() - started
        return found, Cost(computed_tokens=sum(each[1] for each in found), seconds=seconds)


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
