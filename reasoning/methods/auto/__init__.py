"""Our own method: a weighted vote of the models' traces, which stops once an answer leads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field, field_validator

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.method import Method
from cobeam.reasoning.methods.auto.weighing import Question, VoteFeatures, VoteWeights
from cobeam.reasoning.models import Model
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.settings import CONFIDENCE_TOP_K, VotingSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.trail import Score, Trace
from cobeam.reasoning.voting import tally, vote

_AT_A_TIME = 2


class AutoSettings(VotingSettings):
    lead: float = Field(
        0.75, gt=0, description="Stop once an answer is ahead by more votes than this"
    )
    sharpness: float = Field(
        2.0, ge=0, le=100, description="How much more a confident trace counts; 0 is not at all"
    )
    flaw_weight: float = Field(
        0.15, gt=0, le=1, description="Multiplies a vote, for each kind of slip in its trace"
    )
    trust: str = Field("even", description="A number for each model, in order, separated by commas")

    @field_validator("trust")
    @classmethod
    def _is_numbers(cls, trust: str) -> str:
        if trust != "even" and not all(1e-3 <= float(each) <= 1e3 for each in trust.split(",")):
            raise ValueError(
                "each number must be from 0.001 to 1000; to drop a model, leave it out"
            )
        return trust

    def check_models(self, models: Sequence[str]) -> None:
        super().check_models(models)
        if self.trust != "even" and (count := self.trust.count(",") + 1) != len(models):
            raise InputError(f"trust needs a number for each of {len(models)} models, not {count}")
        if len(models) > len(list(_batches(self.traces))):
            raise InputError(f"{self.traces} traces are too few to hear {len(models)} models")

    def weighting(self, models: Sequence[str]) -> VoteWeights:
        """Scale the trusts so that the highest is 1, which is the unit of `lead`."""
        given = [] if self.trust == "even" else [float(each) for each in self.trust.split(",")]
        trust = {model: each / max(given) for model, each in zip(models, given, strict=False)}
        return VoteWeights(trust, self.sharpness, self.flaw_weight)


async def solve(task: Task, settings: AutoSettings) -> Outcome:
    weighting = settings.weighting([model.name for model in task.models])
    traces: list[Trace] = []
    features: list[VoteFeatures] = []
    async with open_traces(task, settings, CONFIDENCE_TOP_K) as source:
        for turn, indices in enumerate(_batches(source.count), 1):
            if task.models:
                source.turn_to(_next_writer(task.models, traces, weighting))
            drawn = await source.draw(indices)
            traces += drawn
            features += (VoteFeatures.of(t, task, task.prompt_of(t.model)) for t in drawn)
            weights = weighting.weigh(features)
            leader, runner_up, *_ = [*await tally(traces, task.equivalent, weights), 0, 0]
            if turn >= len(task.models) and leader - runner_up > settings.lead:
                break
        task.trail.extend(
            Score(t.index, s.confidence) for t, s in zip(traces, features, strict=True)
        )
        return await vote(task, traces, weights)


def weigh(
    task: Task,
    settings: AutoSettings,
    models: Sequence[str],
    voters: Sequence[Trace],
    confidences: Sequence[float],
) -> list[float]:
    """Weigh stored traces again, given their mean confidences."""
    features = [
        replace(VoteFeatures.of(trace, task, task.prompt_of(trace.model)), confidence=confidence)
        for trace, confidence in zip(voters, confidences, strict=True)
    ]
    return settings.weighting(models).weigh(features)


def explain_weight(problem: Question, prompt: Prompt, trace: Trace) -> Sequence[str]:
    return VoteFeatures.of(trace, problem, prompt).flaws


async def check_all_voted(audit: Audit, _settings: AutoSettings) -> None:
    for row in audit.stored.traces:
        if row.vote_weight is None:
            raise audit.fault("v_traces", "vote_weight is missing", row)


def _batches(count: int) -> Iterator[range]:
    """Cut the indices into batches, which grow so that a long vote is seldom recounted."""
    batch = range(0)
    while batch := range(count)[batch.stop :][: max(_AT_A_TIME, batch.stop // 8)]:
        yield batch


def _next_writer(models: Sequence[Model], traces: Sequence[Trace], weighting: VoteWeights) -> Model:
    """Choose each model once, and after that in proportion to its trust."""
    written = Counter(trace.model for trace in traces)
    return min(models, key=lambda model: written[model.name] / weighting.trust.get(model.name, 1))


_SUMMARY = "A vote weighted by confidence and visible slips, until one answer leads"
METHOD = Method(
    "auto",
    _SUMMARY,
    AutoSettings,
    solve,
    ensemble=True,
    replays=True,
    verify=(check_all_voted,),
    weigh=weigh,
    explain_weight=explain_weight,
)
