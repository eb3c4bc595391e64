"""Pruned trace generation: pause, cluster, finish a few of the largest cluster, vote."""

from cobeam.reasoning.method import Method
from cobeam.reasoning.methods.prune.checks import check_clusters
from cobeam.reasoning.methods.prune.clustering import cluster, finalists
from cobeam.reasoning.methods.prune.judges import judge_for
from cobeam.reasoning.methods.prune.settings import PruneSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.voting import vote


async def solve(task: Task, settings: PruneSettings) -> Outcome:
    async with open_traces(task, settings) as source:
        everyone = range(source.count)
        paused = await source.draw(everyone, settings.pause)
        judge = await judge_for(task, settings, source, paused)
        traces = await source.finish(everyone) if settings.suffix == "finished" else paused
        clusters = await cluster(task, settings, judge, paused, [trace.text for trace in traces])
        return await vote(task, await source.finish(finalists(task, settings, clusters, traces)))


_SUMMARY = "Pause the traces, cluster them, and finish only a few of the largest cluster"
METHOD = Method(
    "prune",
    _SUMMARY,
    PruneSettings,
    solve,
    replays=True,
    fair_sample=True,
    verify=(check_clusters,),
    continues_text=True,
)
