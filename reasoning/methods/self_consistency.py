"""A majority vote over sampled traces (Wang et al. 2022)."""

from pydantic import Field

from cobeam.reasoning.settings import SamplingSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces import draw_traces
from cobeam.reasoning.voting import vote


class SelfConsistencySettings(SamplingSettings):
    traces: int = Field(16, ge=1, le=4096, description="Traces to sample")


async def solve(task: Task, settings: SelfConsistencySettings) -> Outcome:
    traces = await draw_traces(
        task, range(settings.traces), settings.max_tokens, settings.temperature, settings.top_p
    )
    return await vote(traces, task.equivalent)
