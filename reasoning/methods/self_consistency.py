"""A majority vote over sampled traces (Wang et al. 2022)."""

from pydantic import Field

from cobeam.reasoning.settings import VotingSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.session import open_traces
from cobeam.reasoning.voting import vote


class SelfConsistencySettings(VotingSettings):
    confidence_top_k: int = Field(
        20, ge=0, le=100, description="Stores token confidences for replaying deepconf; 0 does not"
    )


async def solve(task: Task, settings: SelfConsistencySettings) -> Outcome:
    async with open_traces(task, settings, settings.confidence_top_k) as source:
        return await vote(task, await source.draw(range(source.count)))
