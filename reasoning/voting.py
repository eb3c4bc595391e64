"""Majority voting by equivalence of answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cobeam.reasoning.task import Equivalence, Outcome, Task
from cobeam.reasoning.trail import Trace, Vote


async def group_answers(answers: Sequence[str | None], equivalent: Equivalence) -> list[int | None]:
    """Number the answers so that equivalent ones share a number, in order of first appearance."""
    groups: dict[str, int] = {}
    leaders: list[str] = []
    for answer in answers:
        if answer is None or answer in groups:
            continue
        for group, leader in enumerate(leaders):
            if await equivalent(leader, answer):
                groups[answer] = group
                break
        else:
            groups[answer] = len(leaders)
            leaders.append(answer)
    return [None if answer is None else groups[answer] for answer in answers]


async def tally(traces: Sequence[Trace], equivalent: Equivalence) -> list[int]:
    """How many traces give each answer, the most first. Unparsed answers abstain."""
    groups = await group_answers([trace.answer for trace in traces], equivalent)
    return sorted(Counter(group for group in groups if group is not None).values(), reverse=True)


async def vote(task: Task, voters: Sequence[Trace], weights: Sequence[float] = ()) -> Outcome:
    """The first trace with the heaviest answer; a tie goes to the answer seen first."""
    groups = await group_answers([trace.answer for trace in voters], task.equivalent)
    support: dict[int, float] = defaultdict(float)
    for trace, group, weight in zip(voters, groups, weights or [1.0] * len(voters), strict=True):
        task.trail.append(Vote(trace.index, weight))
        if group is not None:
            support[group] += weight
    winner = voters[groups.index(max(support, key=support.__getitem__))] if support else voters[0]
    return Outcome(winner.text, winner.answer, truncated=not winner.finished)
