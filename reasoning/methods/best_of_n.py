"""Samples whole traces, and answers with the one that scores highest."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.method import Method
from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.settings import NO_WRITER, Role, VotingSettings
from cobeam.reasoning.steps import split_steps
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.trail import Score, Trace
from cobeam.reasoning.verifier import is_verifier
from cobeam.reasoning.voting import vote


class BestOfNSettings(RewardSettings, VotingSettings):
    reward_model: str = Field(
        "", description="A process reward model, PairRM or a verifier; or else its own perplexity"
    )

    @property
    def verifier_folder(self) -> str | None:
        return self.reward_model if is_verifier(self.reward_model) else None

    @property
    def roles(self) -> Mapping[Role, str]:
        return {} if self.verifier_folder else super().roles

    @property
    def asks_writer(self) -> bool:
        return not self.roles

    @property
    def reads_text(self) -> bool:
        return True

    def check_source(self, *, replay: bool, has_writer: bool) -> None:
        if self.asks_writer and not has_writer:
            raise InputError(f"this method {NO_WRITER}, or set reward_model")

    def scorers_among(self, models: Sequence[str]) -> Sequence[str]:
        return () if self.reward_model else models


async def solve(task: Task, settings: BestOfNSettings) -> Outcome:
    async with open_traces(task, settings) as source:
        traces = await source.draw(range(source.count))
        found = zip(traces, await score(task, settings, traces), strict=True)
        scores = {trace.index: value for trace, value in found if value is not None}
        task.trail.extend(Score(*each) for each in scores.items())

        def merit(trace: Trace) -> tuple[bool, bool, float]:
            """Rank finished traces first: one that loops has a low perplexity, and no answer."""
            return trace.finished, trace.index in scores, scores.get(trace.index, 0)

        return await vote(task, [max(traces, key=merit)])


async def score(
    task: Task, settings: BestOfNSettings, traces: Sequence[Trace]
) -> list[float | None]:
    if task.cast.verifier:
        return await task.cast.verifier.score(traces)
    if reward_model := task.cast.reward_model:
        rated = await reward_model.rate(task.question, [split_steps(t.text) for t in traces])
        return [settings.combine(rewards) if rewards else None for rewards in rated]
    found = await task.models[0].score(task.prompt_text, [trace.text for trace in traces])
    return [-likelihood.perplexity if likelihood else None for likelihood in found]


_SUMMARY = "The sampled trace with the lowest perplexity, or the highest reward"
METHOD = Method("best-of-n", _SUMMARY, BestOfNSettings, solve, replays=True, fair_sample=True)
