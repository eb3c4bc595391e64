from asyncio import gather

from pydantic import Field

from cobeam.reasoning.methods import Method
from cobeam.reasoning.models import Model, Sampling
from cobeam.reasoning.settings import SamplingSettings
from cobeam.reasoning.steps import solution_stops
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.live import as_trace
from cobeam.reasoning.voting import vote


class Settings(SamplingSettings):
    each: int = Field(4, ge=1, description="Traces from each model")


async def solve(task: Task, settings: Settings) -> Outcome:
    async def draw(index: int, model: Model):
        stops = solution_stops(task.prompt.question_marker)
        sampling = Sampling(
            settings.max_tokens, settings.temperature, settings.top_p, task.seed(index), stops
        )
        (sample,) = await model.generate(task.prompt_text, [sampling])
        return as_trace(task, model, index, sample)

    writers = list(task.models) * settings.each
    traces = await gather(*(draw(index, model) for index, model in enumerate(writers)))
    task.trail.extend(traces)
    return await vote(task, traces)


METHOD = Method("ensemble-vote", "One vote over all models", Settings, solve, ensemble=True)
