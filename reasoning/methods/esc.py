"""Early-stopping self-consistency: samples in windows until one is unanimous (Li et al. 2024)."""

from pydantic import Field

from cobeam.reasoning.method import Method
from cobeam.reasoning.settings import VotingSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.voting import tally, vote


class EscSettings(VotingSettings):
    window: int = Field(5, ge=1, description="Traces that must agree")


async def solve(task: Task, settings: EscSettings) -> Outcome:
    async with open_traces(task, settings) as source:
        for first in range(0, source.count, settings.window):
            window = await source.draw(range(source.count)[first : first + settings.window])
            if await tally(window, task.equivalent) == [settings.window]:
                return await vote(task, window)
        return await vote(task, list(source.drawn.values()))


_SUMMARY = "Sample in windows until one is unanimous"
METHOD = Method("esc", _SUMMARY, EscSettings, solve, replays=True)
