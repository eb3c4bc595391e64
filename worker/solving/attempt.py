"""Everything that one attempt at one problem borrows, and what that cost."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.judge import CausalJudge, JudgeSettings
from cobeam.reasoning.models import PairJudge, RewardModel
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt
from cobeam.reasoning.rewards import TaggedRewards
from cobeam.reasoning.settings import Role
from cobeam.reasoning.task import Roles
from cobeam.storage.runs import JUDGE_FORMAT, RunRecord
from cobeam.worker.backend import Backend
from cobeam.worker.models.specialists.roles import (
    ClassifierJudge,
    PairwiseRewards,
    Seq2SeqFuser,
    Specialist,
)
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal, content_key
from cobeam.worker.solving.metered_model import MeteredModel

T = TypeVar("T")
S = TypeVar("S", bound=Specialist)


class Attempt:
    def __init__(
        self,
        run: RunRecord,
        journal: Journal,
        open_backend: Callable[[str, Prompt], Backend],
        loaded: Mapping[str, Any],
        question: str,
    ) -> None:
        self.budget = TokenBudget(run.settings["problem_tokens"], run.settings["problem_seconds"])
        self._run, self._journal, self._question = run, journal, question
        self._open_backend, self._loaded = open_backend, loaded
        self._revisions = run.ensemble.revisions
        self._models: list[MeteredModel] = []
        self._other_cost = Cost()

    def model(self, name: str, prompt: Prompt) -> MeteredModel:
        backend, revision = self._open_backend(name, prompt), self._revisions[name]
        terms = self._journal, self.budget, revision, self._question, prompt
        self._models.append(MeteredModel(backend, prompt.preamble, *terms))
        return self._models[-1]

    def roles(self, generators: Sequence[MeteredModel] = (), prompt: Prompt | None = None) -> Roles:
        """Fill the roles. A generator that has one too keeps its one cache and count."""
        own = {model.name: model for model in generators}

        def model_for(role: Role, build: Callable[[str], T]) -> T | None:
            return None if (name := self._run.model_for(role)) is None else build(name)

        def writer(name: str) -> MeteredModel:
            return own.get(name) or self.model(name, prompt or Prompt(PLACEHOLDER))

        return Roles(
            judge=model_for("judge", self._judge),
            reward_model=model_for("reward_model", self._reward_model),
            ranker=model_for("ranker", self._reward_model),
            fuser=model_for("fuser", partial(self._specialist, Seq2SeqFuser)),
            critic=model_for("critic", writer),
            aggregator=model_for("aggregator", writer),
        )

    async def cost(self) -> Cost:
        recalled = Cost(replayed_calls=self._journal.recalled_calls)
        return sum([await model.cost() for model in self._models], self._other_cost + recalled)

    def close(self) -> None:
        """Free the problem's text. Only the preamble stays cached."""
        for model in self._models:
            model.retain([])

    def _judge(self, name: str) -> PairJudge:
        if (template := self._run.templates.get("judge_template")) is None:
            return self._specialist(ClassifierJudge, name)
        chat = self._run.templates.get(JUDGE_FORMAT) == "chat"
        model = self.model(name, Prompt(template.partition("{")[0] + PLACEHOLDER, chat))
        return CausalJudge(model, template, JudgeSettings.model_validate(self._run.settings))

    def _reward_model(self, name: str) -> RewardModel:
        if (opening := self._run.templates.get("reward_opening")) is None:
            return self._specialist(PairwiseRewards, name)
        model = self.model(name, Prompt(opening))
        return TaggedRewards(model, opening, self._run.templates["reward_step"])

    def _specialist(self, role: type[S], name: str) -> S:
        return role(name, partial(self._ask, name), self._count)

    def _count(self, cost: Cost) -> None:
        self._other_cost += cost

    async def _ask(self, name: str, questions: Sequence[Any]) -> list[list[Any]]:
        """Put questions to a model outside the engine. Each answer has its tokens second."""

        async def compute() -> list[list[Any]]:
            answers, spent = await asyncio.to_thread(self._loaded[name].answer, questions)
            self._count(spent)
            return list(answers)

        key = content_key(name, self._revisions[name], list(questions))
        answers = await self._journal.remember(key, compute)
        # Such a model has no tree, so no two questions share a token.
        self._count(Cost(distinct_tokens=sum(answer[1] for answer in answers)))
        return answers
