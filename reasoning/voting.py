"""Majority voting by equivalence of answers."""

from collections import defaultdict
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


async def tally(
    voters: Sequence[Trace], equivalent: Equivalence, weights: Sequence[float] = ()
) -> list[float]:
    """The votes for each answer, the most first."""
    totals = await support(voters, weights or [1] * len(voters), equivalent)
    return sorted(totals.values(), reverse=True)


async def support(
    voters: Sequence[Trace], weights: Sequence[float], equivalent: Equivalence
) -> dict[int, float]:
    """The weight behind each answer, by the place of its first voter. Unparsed answers abstain."""
    groups = await group_answers([trace.answer for trace in voters], equivalent)
    firsts: dict[int, int] = {}
    totals: dict[int, float] = defaultdict(float)
    for place, (group, weight) in enumerate(zip(groups, weights, strict=True)):
        if group is not None:
            totals[firsts.setdefault(group, place)] += weight
    return totals


async def vote(task: Task, voters: Sequence[Trace], weights: Sequence[float] = ()) -> Outcome:
    """The first trace with the heaviest answer; a tie goes to the answer seen first."""
    weights = weights or [1.0] * len(voters)
    task.trail.extend(Vote(t.index, weight) for t, weight in zip(voters, weights, strict=True))
    totals = await support(voters, weights, task.equivalent)
    winner = voters[max(totals, key=totals.__getitem__, default=0)]
    return Outcome(winner.text, winner.answer, truncated=not winner.finished)
