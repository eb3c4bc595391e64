"""Checks the verdicts, clusters and votes over a problem's traces."""

from dataclasses import replace

from cobeam.analysis.verification.audit import Audit
from cobeam.reasoning.methods.prune import finalists
from cobeam.reasoning.methods.prune.clustering import cluster
from cobeam.reasoning.methods.prune.judges import Judge, Pairs, by_answer
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE, PruneSettings
from cobeam.reasoning.models import Comparison
from cobeam.reasoning.trail import Judgement, Trace
from cobeam.reasoning.voting import vote
from cobeam.storage.traces import trace_in, trace_rows
from cobeam.worker.grading.regrading import weigh_again

_CLUSTER_COLUMNS = ("candidate_clusters", "fell_back", "cluster", "at_cap")


async def check_traces(audit: Audit) -> None:
    rows, method = audit.record.traces, audit.record.run.method
    if not rows:
        raise audit.fault("v_traces", "it has no rows")
    traces = list(map(trace_in, rows))
    if method == "prune":
        await _check_clusters(audit, traces)
    if method == "self-consistency":
        for row in rows:
            audit.expect("v_traces", row, vote_weight=1.0)
    voted = [row for row in rows if row.vote_weight is not None or method == "auto"]
    voters = list(map(trace_in, voted))
    weights = weigh_again(audit.record.run, audit.task, voters, voted)
    if method == "auto":
        for row, weight in zip(voted, weights, strict=True):
            audit.expect("v_traces", row, vote_weight=weight)
    if voters:
        outcome = await vote(audit.task, voters, weights)
        audit.expect("v_results", audit.result, output=outcome.output)


async def _check_clusters(audit: Audit, traces: list[Trace]) -> None:
    """Cluster again, with the stored probabilities for a judge."""
    rows, task = audit.record.traces, audit.task
    settings = PruneSettings.model_validate(audit.record.run.settings)
    if [row.trace_index for row in rows if row.paused_text is not None] != list(range(len(rows))):
        raise audit.fault("v_traces", "a trace, or its pause, is missing")
    paused = [
        replace(trace, text=row.paused_text, stopped=row.paused)
        for trace, row in zip(traces, rows, strict=True)
    ]
    sketched = traces if settings.suffix == "finished" else paused
    stored = {(row.trace_index, row.other_index): row for row in audit.record.judgements}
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
    for row, due in zip(rows, trace_rows([*traces, *task.trail]), strict=True):
        audit.expect("v_traces", row, signature=due["signature"])
        for verdict in verdicts[row.trace_index]:
            if not (found := stored.pop((verdict.index, verdict.other), None)):
                raise audit.fault(
                    "v_traces", f"it lacks a verdict against trace {verdict.other}", row
                )
            audit.expect("v_judgements", found, probability=verdict.probability, same=verdict.same)
        audit.expect("v_traces", row, **{column: due[column] for column in _CLUSTER_COLUMNS})
    for extra in stored.values():
        raise audit.fault("v_judgements", "the gate did not ask for it", extra)
    chosen = finalists(task, settings, clusters, sketched)
    for row in rows:
        audit.expect("v_traces", row, vote_weight=1.0 if row.trace_index in chosen else None)


async def _answer_judge(audit: Audit, settings: PruneSettings) -> Judge | None:
    rows = audit.record.traces
    if audit.regraded:  # The answers that it judged by are gone, and its verdicts stand.
        return None
    if settings.judge == PROBE:
        answers = [row.probe_answer if row.paused else row.answer for row in rows]
    elif settings.judge == ORACLE:
        answers = [row.final_answer for row in rows]
    else:
        return None
    return await by_answer(answers, audit.task.equivalent)
