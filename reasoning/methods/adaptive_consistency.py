"""Samples until the leading answer is very likely to stay ahead (Aggarwal et al. 2023)."""

from pydantic import Field

from cobeam.reasoning.method import Method
from cobeam.reasoning.settings import VotingSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import tally, vote


class AdaptiveSettings(VotingSettings):
    stop_probability: float = Field(
        0.95, gt=0.5, lt=1, description="Stop once the leader is this likely to be the majority"
    )


async def solve(task: Task, settings: AdaptiveSettings) -> Outcome:
    traces: list[Trace] = []
    async with open_traces(task, settings) as source:
        while len(traces) < source.count:
            leader, runner_up, *_ = [*await tally(traces, task.equivalent), 0, 0]
            # One at a time could not stop before this many more, so they are drawn as a batch.
            more = 0
            while lead_probability(leader + more, runner_up) < settings.stop_probability:
                more += 1
            if not more:
                break
            traces += await source.draw(range(source.count)[len(traces) :][:more])
        return await vote(task, traces)


def lead_probability(leader: float, runner_up: float) -> float:
    """Compute P(Beta(leader + 1, runner_up + 1) > 1/2)."""
    from scipy.special import betaincc  # Slow to import, and every command lists the methods.

    return float(betaincc(leader + 1, runner_up + 1, 0.5))


_SUMMARY = "Sample until one answer is very likely to stay ahead"
METHOD = Method("adaptive-consistency", _SUMMARY, AdaptiveSettings, solve, replays=True)
