"""Verifiers rate the steps proposed after a path, and the paths that those make."""

from asyncio import gather
from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean

from cobeam.reasoning.chat_marks import drop_thinking_marks
from cobeam.reasoning.models import Likelihood, Model
from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.search.paths import Branching, Rating
from cobeam.reasoning.task import Task

Verifier = Callable[[Branching], Awaitable[list[Rating | None]]]


def by_consensus(
    task: Task, scorers: Sequence[Model], mean: Callable[[list[float]], float] = fmean
) -> Verifier:
    """Score a step as minus its scorers' mean perplexity, and a path as its steps' mean."""

    async def verify(branching: Branching) -> list[Rating | None]:
        def rate(scored: Sequence[Likelihood | None]) -> Rating | None:
            found = {model.name: each for model, each in zip(scorers, scored, strict=True) if each}
            if len(found) < len(scorers):  # No consensus without every model's perplexity.
                return None
            score = -mean([likelihood.perplexity for likelihood in found.values()])
            return Rating(score, fmean([*earlier, score]), found)

        earlier = [step.step_score for step in branching.parent.steps]
        prefix, texts = task.prompt_text + branching.parent.text, list(branching.proposals)
        by_model = await gather(*(model.score(prefix, texts) for model in scorers))
        return [rate(scored) for scored in zip(*by_model, strict=True)]

    return verify


def by_reward(task: Task, settings: RewardSettings) -> Verifier:
    async def verify(branching: Branching) -> list[Rating | None]:
        assert task.cast.reward_model
        earlier = [step.text for step in branching.parent.steps]
        solutions = [[*earlier, text] for text in branching.proposals]
        if task.prompt.chat:
            solutions = [
                [drop_thinking_marks(s, task.thinking_marks) for s in each] for each in solutions
            ]
        rated = await task.cast.reward_model.rate(task.question, solutions)
        return [Rating(each[-1], settings.combine(each)) if each else None for each in rated]

    return verify
