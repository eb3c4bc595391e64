"""Pruned trace generation: pause, cluster, finish a few of the largest cluster, vote."""

from collections.abc import Sequence
from random import Random

from cobeam.reasoning.pruning.clustering import cluster
from cobeam.reasoning.pruning.judges import judge_for
from cobeam.reasoning.pruning.settings import PruneSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.session import open_traces
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import vote


async def solve(task: Task, settings: PruneSettings) -> Outcome:
    async with open_traces(task, settings) as source:
        everyone = range(source.count)
        paused = await source.draw(everyone, settings.pause)
        judge = await judge_for(task, settings, source, paused)
        traces = await source.finish(everyone) if settings.suffix == "finished" else paused
        clusters = await cluster(task, settings, judge, paused, [trace.text for trace in traces])

        largest, budget = max(clusters, key=len), settings.finish_traces
        if len(largest) == 1:  # No two traces agree, so the judge has told us nothing.
            largest, budget = list(everyone), settings.fallback_traces
        members = [traces[index] for index in largest]
        chosen = choose(members, budget, Random(task.seed("finish")))
        return await vote(task, await source.finish(chosen))


def choose(members: Sequence[Trace], budget: int, random: Random) -> list[int]:
    """A sample of the paused members, and all that have ended, whose votes cost nothing more."""
    paused = [trace.index for trace in members if trace.stopped]
    ended = [trace.index for trace in members if not trace.stopped]
    return sorted(ended + random.sample(paused, min(budget, len(paused))))
