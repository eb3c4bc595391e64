"""Checks the verdicts, clusters and voters of a stored run of `prune`."""

from dataclasses import replace

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.methods.prune.clustering import cluster, finalists
from cobeam.reasoning.methods.prune.judges import Judge, Pairs, by_answer
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE, PruneSettings
from cobeam.reasoning.models import Comparison
from cobeam.reasoning.trail import Assignment, Judgement, Trace


async def check_clusters(audit: Audit, settings: PruneSettings) -> None:
    """Cluster again, with the stored probabilities for a judge."""
    rows, task = audit.stored.traces, audit.task
    traces = list(map(Trace.of_row, rows))
    if [row.trace_index for row in rows if row.paused_text is not None] != list(range(len(rows))):
        raise audit.fault("v_traces", "a trace, or its pause, is missing")
    paused = [
        replace(trace, text=row.paused_text, stopped=row.paused)
        for trace, row in zip(traces, rows, strict=True)
    ]
    sketched = traces if settings.suffix == "finished" else paused
    stored = {(row.trace_index, row.other_index): row for row in audit.stored.judgements}
    by_answers = await _answer_judge(audit, settings)

    async def judge(pairs: Pairs) -> list[Comparison]:
        if by_answers:
            return await by_answers(pairs)
        found = (stored[pair].probability if pair in stored else 0 for pair in pairs)
        return [Comparison(min(max(probability, 0), 1)) for probability in found]

    clusters = await cluster(task, settings, judge, paused, [trace.text for trace in sketched])
    verdicts: list[list[Judgement]] = [[] for _ in rows]
    for event in task.trail:
        if isinstance(event, Judgement):
            verdicts[event.index].append(event)
    assignments = [event.columns for event in task.trail if isinstance(event, Assignment)]
    for row, due in zip(rows, assignments, strict=True):
        audit.expect("v_traces", row, signature=due.pop("signature"))
        for verdict in verdicts[row.trace_index]:
            if not (found := stored.pop((verdict.index, verdict.other), None)):
                raise audit.fault(
                    "v_traces", f"it lacks a verdict against trace {verdict.other}", row
                )
            audit.expect("v_judgements", found, probability=verdict.probability, same=verdict.same)
        audit.expect("v_traces", row, **due)
    for extra in stored.values():
        raise audit.fault("v_judgements", "the gate did not ask for it", extra)
    chosen = finalists(task, settings, clusters, sketched)
    for row in rows:
        audit.expect("v_traces", row, vote_weight=1.0 if row.trace_index in chosen else None)


async def _answer_judge(audit: Audit, settings: PruneSettings) -> Judge | None:
    rows = audit.stored.traces
    if audit.regraded:  # The answers that it judged by are gone, and its verdicts stand.
        return None
    if settings.judge == PROBE:
        answers = [row.probe_answer if row.paused else row.answer for row in rows]
    elif settings.judge == ORACLE:
        answers = [row.final_answer for row in rows]
    else:
        return None
    return await by_answer(answers, audit.task.equivalent)
