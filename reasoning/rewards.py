"""Process reward models, and how the rewards of steps make that of a path."""

import math
from asyncio import gather
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field

from cobeam.reasoning.models import Model, share_of
from cobeam.reasoning.prompts import fill
from cobeam.reasoning.settings import Role, Settings

LABELS = (" +", " -")

_COMBINATIONS: dict[str, Callable[[Sequence[float]], float]] = {
    "min": min,
    "mean": fmean,
    "product": math.prod,
    "last": lambda rewards: rewards[-1],
}


class RewardSettings(Settings):
    reward_model: str = Field(
        min_length=1, description="A process reward model in Math-Shepherd's or Qwen's format"
    )
    path_reward: Literal["min", "mean", "product", "last"] = Field(
        "min", description="Of its steps' rewards: min, mean, product or last"
    )

    @property
    def roles(self) -> Mapping[Role, str]:
        return {"reward_model": self.reward_model} if self.reward_model else {}

    def combine(self, rewards: Sequence[float]) -> float:
        return _COMBINATIONS[self.path_reward](rewards)


class TaggedRewards:
    """Reads each step's reward at the tag that ends it, from the odds of the two labels.

    It serves one problem. As a scorer in the engine, it computes the steps that paths share once.
    """

    def __init__(self, model: Model, opening: str, step_form: str) -> None:
        self._model, self._opening, self._step_form = model, opening, step_form
        self._known: dict[str, float | None] = {}

    async def rate(self, question: str, solutions: Sequence[Sequence[str]]) -> list[list[float]]:
        prefixes = [self._up_to_each_tag(question, steps) for steps in solutions]
        new = list({p: None for own in prefixes for p in own if p not in self._known})
        self._known.update(zip(new, await gather(*map(self._read, new)), strict=True))
        found = [[r for p in own if (r := self._known[p]) is not None] for own in prefixes]
        return [r if len(r) == len(own) else [] for r, own in zip(found, prefixes, strict=True)]

    def _up_to_each_tag(self, question: str, steps: Sequence[str]) -> list[str]:
        text, prefixes = fill(self._opening, question=question), []
        for step in steps:
            text += fill(self._step_form, step=step.strip())
            prefixes.append(text.rstrip())
        return prefixes

    async def _read(self, prefix: str) -> float | None:
        good, bad = await self._model.score(prefix, LABELS)
        return share_of(good, bad) if good and bad else None
