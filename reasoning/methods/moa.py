"""Mixture-of-Agents: all answer, all answer again having read each other, and one sums up."""

from asyncio import gather
from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import Field

from cobeam.reasoning.formats import ModelName
from cobeam.reasoning.method import Method
from cobeam.reasoning.models import Model, Sampling
from cobeam.reasoning.prompts import fill
from cobeam.reasoning.settings import Role, SamplingSettings
from cobeam.reasoning.steps import Passage, cut_trace, solution_stops
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Exchange


class MoaSettings(SamplingSettings):
    templates: ClassVar[Mapping[str, Sequence[str]]] = {
        "synthesis_prompt": ("{question}", "{answers}")
    }

    temperature: float = Field(0.7, ge=0, description="Sampling temperature; 0 is greedy")
    layers: int = Field(2, ge=1, le=16, description="Times that every model answers")
    aggregator: ModelName = Field(
        "", description="Writes the last answer; by default the first model"
    )
    synthesis_prompt: str = Field(
        "synthesis", description="Stands for the question: a file with {question} and {answers}"
    )

    @property
    def roles(self) -> Mapping[Role, str]:
        return {"aggregator": self.aggregator} if self.aggregator else {}

    def most_tokens(self, models: int) -> int:
        return (self.layers * models + 1) * self.max_tokens


async def solve(task: Task, settings: MoaSettings) -> Outcome:
    async def answer(model: Model, layer: int, place: int, request: str) -> Passage:
        prompt, seed = task.prompt_of(model.name), task.seed(layer, place)
        stops = solution_stops(prompt.question_marker)
        sampling = Sampling(settings.max_tokens, settings.temperature, settings.top_p, seed, stops)
        prefix = task.prompt_text if layer == 1 else prompt.render(request)
        (sample,) = await model.generate(prefix, [sampling])
        return cut_trace(sample, prompt)

    request = task.question
    for layer in range(1, settings.layers + 1):
        answers = await gather(*(answer(m, layer, n, request) for n, m in enumerate(task.models)))
        attempts = []
        for number, (model, each) in enumerate(zip(task.models, answers, strict=True), 1):
            task.trail.append(Exchange(layer, "proposer", model.name, request, each.text))
            attempts.append(
                f"Attempt {number}:\n{(await task.in_plain_words(each.text, model)).strip()}"
            )
        template = task.templates["synthesis_prompt"].rstrip()
        request = fill(template, question=task.question, answers="\n".join(attempts))

    aggregator, layer = task.cast.aggregator or task.models[0], settings.layers + 1
    last = await answer(aggregator, layer, 0, request)
    task.trail.append(Exchange(layer, "aggregator", aggregator.name, request, last.text))
    opening = task.prompt_of(aggregator.name).reply_opening if task.mixes_chats else ""
    return task.outcome(opening + last.text, truncated=not last.finished)


_SUMMARY = "Mixture-of-Agents: models answer, read each other, and one sums up"
METHOD = Method("moa", _SUMMARY, MoaSettings, solve, ensemble=True)
