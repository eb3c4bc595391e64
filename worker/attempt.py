"""Everything that one attempt at one problem borrows, and what that cost."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Comparison, PairJudge
from cobeam.reasoning.pruning.causal_judge import CausalJudge
from cobeam.storage.runs import RunRecord
from cobeam.worker.allowance import Allowance
from cobeam.worker.backend import Backend
from cobeam.worker.handle import Handle
from cobeam.worker.journal import Journal, content_key


class Attempt:
    def __init__(
        self,
        run: RunRecord,
        journal: Journal,
        open_backend: Callable[[str, str], Backend],
        loaded: Mapping[str, Any],
    ) -> None:
        self.allowance = Allowance(run.settings["problem_tokens"], run.settings["problem_seconds"])
        self._run, self._journal = run, journal
        self._open_backend, self._loaded = open_backend, loaded
        self._revisions = run.ensemble.revisions
        self._handles: list[Handle] = []
        self._other_cost = Cost()

    def model(self, name: str, preamble: str = "") -> Handle:
        backend, revision = self._open_backend(name, preamble), self._revisions[name]
        self._handles.append(Handle(backend, preamble, self._journal, self.allowance, revision))
        return self._handles[-1]

    def judge(self) -> PairJudge | None:
        """The run's pairwise judge, if it has one."""
        name, template = self._run.cast("judge"), self._run.judge_template
        if name is None:
            return None
        if template is None:
            return _ClassifierJudge(partial(self._ask, name))
        labels = self._run.settings["same_label"], self._run.settings["different_label"]
        return CausalJudge(self.model(name, template.partition("{")[0]), template, *labels)

    async def cost(self) -> Cost:
        replayed = Cost(replayed_calls=self._journal.replayed_calls)
        return sum([await handle.cost() for handle in self._handles], self._other_cost + replayed)

    def close(self) -> None:
        """Of the problem's text, only the preamble stays cached."""
        for handle in self._handles:
            handle.retain([])

    async def _ask(self, name: str, questions: Sequence[Any]) -> list[list[Any]]:
        """Put questions to a model outside the engine. Each answer has its tokens second."""

        async def compute() -> list[list[Any]]:
            answers, spent = await asyncio.to_thread(self._loaded[name].answer, questions)
            self._other_cost += spent
            return list(answers)

        key = content_key(name, self._revisions[name], list(questions))
        answers = await self._journal.remember(key, compute)
        # Such a model has no tree, so no two questions share a token.
        self._other_cost += Cost(distinct_tokens=sum(answer[1] for answer in answers))
        return answers


@dataclass(frozen=True)
class _ClassifierJudge:
    ask: Callable[[Sequence[Any]], Any]

    async def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        return [Comparison(*answer) for answer in await self.ask(pairs)]
