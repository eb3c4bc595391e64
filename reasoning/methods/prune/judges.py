"""Judges say how likely two paused traces are to reach the same answer."""

from collections.abc import Awaitable, Callable, Sequence

from cobeam.reasoning.methods.prune.probe import probe
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE, PruneSettings
from cobeam.reasoning.models import Comparison, PairJudge
from cobeam.reasoning.task import Equivalence, Task
from cobeam.reasoning.traces.source import TraceSource
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import group_answers

Pairs = Sequence[tuple[int, int]]  # Of trace indices.
Judge = Callable[[Pairs], Awaitable[list[Comparison]]]


async def judge_for(
    task: Task, settings: PruneSettings, source: TraceSource, paused: Sequence[Trace]
) -> Judge:
    if settings.judge == PROBE:
        return await by_answer(await probe(task, settings, paused), task.equivalent)
    if settings.judge == ORACLE:
        wholes = (source.complete(trace.index) for trace in paused)
        return await by_answer(
            [whole.answer if whole else None for whole in wholes], task.equivalent
        )
    assert task.cast.judge
    return _by_text(task.cast.judge, paused)


async def by_answer(answers: Sequence[str | None], equivalent: Equivalence) -> Judge:
    """Make a judge that compares answers. A trace without one agrees with no other."""
    groups = await group_answers(answers, equivalent)
    same, different = Comparison(1.0), Comparison(0.0)

    async def judge(pairs: Pairs) -> list[Comparison]:
        return [
            same if groups[a] is not None and groups[a] == groups[b] else different
            for a, b in pairs
        ]

    return judge


def _by_text(model: PairJudge, paused: Sequence[Trace]) -> Judge:
    return lambda pairs: model.compare([(paused[a].text, paused[b].text) for a, b in pairs])
