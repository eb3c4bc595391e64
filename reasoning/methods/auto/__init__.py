"""Our own method: a weighted vote that cuts long traces short, and stops once an answer leads."""

import math
from collections.abc import Sequence

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.halts import TokenLimit
from cobeam.reasoning.method import Method
from cobeam.reasoning.methods.auto.poll import Poll
from cobeam.reasoning.methods.auto.settings import AutoSettings, batches
from cobeam.reasoning.methods.auto.slips import find_flaws
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.trail import Score, Trace
from cobeam.reasoning.voting import vote


async def solve(task: Task, settings: AutoSettings) -> Outcome:
    models, verifier = {model.name: model for model in task.models}, task.cast.verifier
    poll = Poll(task, settings, list(models))
    async with open_traces(task, settings) as source:
        for indices in batches(source.count):
            if writer := poll.next_writer():
                source.turn_to(models[writer])
            limit = poll.limit(writer)
            halt = TokenLimit(int(limit) + 1) if limit < math.inf else None
            poll.note_drawn(drawn := await source.draw(indices, halt))
            voters = [trace for trace in drawn if trace.tokens <= limit]
            scores = await verifier.score(voters) if verifier else [None] * len(voters)
            for trace, score in zip(voters, scores, strict=True):
                poll.add(trace, score)
                task.trail.extend(() if score is None else [Score(trace.index, score)])
            if await poll.is_settled():
                break
        return await vote(task, poll.voters, poll.weights())


def weigh(
    task: Task,
    settings: AutoSettings,
    models: Sequence[str],
    voters: Sequence[Trace],
    scores: Sequence[float],
) -> list[float]:
    """Weigh stored traces again, given the verifier's scores."""
    poll = Poll(task, settings, models)
    for trace, score in zip(voters, scores, strict=True):
        poll.add(trace, score)
    return poll.weights()


async def check_stopping(audit: Audit, settings: AutoSettings) -> None:
    """Check which traces were cut short, and that it stopped as soon as the rule allowed."""
    if audit.regraded:  # The answers that it went by are gone.
        return
    rows, poll = audit.stored.traces, Poll(audit.task, settings, audit.models)
    for indices in batches(min(settings.traces, audit.recorded_traces or settings.traces)):
        batch, limit = rows[indices.start : indices.stop], poll.limit(poll.next_writer())
        if [row.trace_index for row in batch] != list(indices):
            raise audit.fault("v_traces", f"it ends at {len(rows)} traces, before the rule allows")
        poll.note_drawn(traces := list(map(Trace.of_row, batch)))
        for row, trace in zip(batch, traces, strict=True):
            if row.tokens > limit or row.stopped:
                audit.expect("v_traces", row, tokens=limit + 1, vote_weight=None)
            elif row.vote_weight is None:
                raise audit.fault("v_traces", "vote_weight is missing", row)
            else:
                poll.add(trace, row.score)
        if await poll.is_settled():
            break
    if len(rows) > indices.stop:
        raise audit.fault("v_traces", "the vote was settled before it", rows[indices.stop])
    audit.checked["v_traces.trace_index"] += len(rows)


_SUMMARY = "A vote weighted by length, slips and a verifier, until one answer leads"
METHOD = Method(
    "auto",
    _SUMMARY,
    AutoSettings,
    solve,
    ensemble=True,
    replays=True,
    verify=(check_stopping,),
    weigh=weigh,
    explain_weight=find_flaws,
    retired_settings=("sharpness",),
)
