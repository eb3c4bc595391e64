"""Pruned trace generation: pause, cluster, finish a few of the largest cluster, vote."""

from collections.abc import Sequence
from random import Random

from cobeam.reasoning.methods.prune.clustering import cluster
from cobeam.reasoning.methods.prune.judges import judge_for
from cobeam.reasoning.methods.prune.settings import PruneSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import vote


async def solve(task: Task, settings: PruneSettings) -> Outcome:
    async with open_traces(task, settings) as source:
        everyone = range(source.count)
        paused = await source.draw(everyone, settings.pause)
        judge = await judge_for(task, settings, source, paused)
        traces = await source.finish(everyone) if settings.suffix == "finished" else paused
        clusters = await cluster(task, settings, judge, paused, [trace.text for trace in traces])
        return await vote(task, await source.finish(finalists(task, settings, clusters, traces)))


def finalists(
    task: Task, settings: PruneSettings, clusters: Sequence[Sequence[int]], traces: Sequence[Trace]
) -> list[int]:
    """A sample of the largest cluster's paused traces, and its ended ones, which cost no more."""
    largest, budget = max(clusters, key=len), settings.finish_traces
    if len(largest) == 1:  # No two traces agree, so the judge has told us nothing.
        largest, budget = range(len(traces)), settings.fallback_traces
    paused = [index for index in largest if traces[index].stopped]
    ended = [index for index in largest if not traces[index].stopped]
    return sorted(ended + Random(task.seed("finish")).sample(paused, min(budget, len(paused))))
