"""Majority voting by equivalence of answers."""

from collections.abc import Iterable, Sequence

from cobeam.reasoning.task import Equivalence, Outcome
from cobeam.reasoning.trail import Trace


async def group_by_answer(traces: Iterable[Trace], equivalent: Equivalence) -> list[list[Trace]]:
    """Groups of traces that agree, in order of first appearance. Unparsed answers abstain."""
    groups: dict[str, list[Trace]] = {}
    for trace in traces:
        if trace.answer is None:
            continue
        for answer, group in groups.items():
            if answer == trace.answer or await equivalent(answer, trace.answer):
                group.append(trace)
                break
        else:
            groups[trace.answer] = [trace]
    return list(groups.values())


async def vote(traces: Sequence[Trace], equivalent: Equivalence) -> Outcome:
    """The first trace with the most common answer; a tie goes to the answer seen first."""
    groups = await group_by_answer(traces, equivalent)
    winner = max(groups, key=len)[0] if groups else traces[0]
    return Outcome(winner.text, winner.answer, truncated=not winner.finished)
