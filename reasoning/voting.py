"""Majority voting by equivalence of answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from cobeam.reasoning.task import Equivalence, Outcome, Task
from cobeam.reasoning.trail import Trace, Vote

Group = TypeVar("Group")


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


def count_votes(ballots: Iterable[tuple[Group | None, float]]) -> dict[Group, float]:
    """Sum each group's weights, the most first and ties as they came. No group, no vote."""
    totals: dict[Group, float] = defaultdict(float)
    for group, weight in ballots:
        if group is not None:
            totals[group] += weight
    return dict(sorted(totals.items(), key=lambda total: -total[1]))


async def tally(
    voters: Sequence[Trace], equivalent: Equivalence, weights: Sequence[float] = ()
) -> list[float]:
    """Count the votes for each answer, the most first."""
    groups = await group_answers([trace.answer for trace in voters], equivalent)
    return list(count_votes(zip(groups, weights or [1] * len(voters), strict=True)).values())


async def vote(task: Task, voters: Sequence[Trace], weights: Sequence[float] = ()) -> Outcome:
    """Choose the first trace with the heaviest answer, and record each voter's weight and group."""
    weights = list(map(float, weights)) or [1.0] * len(voters)
    groups = await group_answers([trace.answer for trace in voters], task.equivalent)
    # A group goes by its first voter, so those of two votes cannot be mistaken for each other.
    firsts = dict(zip(groups[::-1], voters[::-1], strict=True))
    for trace, weight, group in zip(voters, weights, groups, strict=True):
        task.trail.append(Vote(trace.index, weight, None if group is None else firsts[group].index))
    winner = firsts[next(iter(count_votes(zip(groups, weights, strict=True))), None)]
    return Outcome.of(winner)


async def usual_outcome(
    task: Task, output: str, truncated: bool, voters: Sequence[Trace], weights: Sequence[float]
) -> Outcome:
    """Take the vote again, if there was one, and read the answer of the output."""
    if voters:
        winner = await vote(replace(task, trail=[]), voters, weights)
        # Its answer was read after the prompt of the run that wrote it, or came without a text.
        if task.recording or not winner.output:
            return winner
        writer = next(trace.model for trace in voters if Outcome.of(trace) == winner)
        return task.outcome(winner.output, truncated=winner.truncated, writer=writer)
    return task.outcome(output, truncated=truncated)
