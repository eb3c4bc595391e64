"""DeepPrune's greedy clustering, behind a gate that decides whom each trace is compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.methods.prune.judges import Judge
from cobeam.reasoning.methods.prune.settings import PROBE, PruneSettings
from cobeam.reasoning.methods.prune.sketch import BandIndex, simhash
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Assignment, Judgement, Trace


@dataclass(frozen=True)
class Shortlist:
    clusters: Sequence[int]
    comparisons: int
    fell_back: bool | None = None  # None where there is nothing to fall back from.


async def cluster(
    task: Task, settings: PruneSettings, judge: Judge, paused: Sequence[Trace], texts: Sequence[str]
) -> list[list[int]]:
    """Cluster the traces, and give each cluster's indices. The sketch is taken of `texts`."""
    clusters: list[list[int]] = []
    index = BandIndex(settings.bands)
    gram_sizes = [int(size) for size in settings.gram_sizes.split(",")]
    for trace, text in zip(paused, texts, strict=True):
        random = Random(task.seed("cluster", trace.index))
        signature = simhash(text, settings.suffix_words, gram_sizes)
        shortlist = gate(settings, index.query(signature), len(clusters), random)
        samples = {
            number: random.sample(members, min(shortlist.comparisons, len(members)))
            for number in shortlist.clusters
            for members in [clusters[number]]
        }
        similarity = await compare(task, settings, judge, trace.index, samples)

        best = max(similarity, key=similarity.__getitem__, default=0)  # A tie goes to the older.
        passes = similarity.get(best, 0) > settings.join_threshold
        at_cap = not passes and len(clusters) == settings.max_clusters
        if not (passes or at_cap):
            best = len(clusters)
            clusters.append([])
        clusters[best].append(trace.index)
        if len(clusters[best]) <= settings.representatives:
            index.add(signature, best)
        task.trail.append(
            Assignment(
                index=trace.index,
                paused=trace.stopped,
                paused_text=trace.text,
                signature=signature,
                candidates=tuple(shortlist.clusters),
                fell_back=shortlist.fell_back,
                cluster=best,
                at_cap=at_cap,
            )
        )
    return clusters


def gate(settings: PruneSettings, matches: list[int], clusters: int, random: Random) -> Shortlist:
    """Choose the clusters to compare with, given those that the sketch `matches`."""
    everyone = range(clusters)
    if settings.judge == PROBE:  # Members share their answer, so any one speaks for all.
        return Shortlist(everyone, 1)
    if settings.gate == "none" or not clusters:
        return Shortlist(everyone, settings.comparisons)
    if settings.gate == "fixed":
        return Shortlist(everyone, settings.gated_comparisons)
    if not matches:
        return Shortlist(everyone, settings.comparisons, fell_back=True)
    if settings.gate == "random":
        matches = sorted(random.sample(everyone, len(matches)))
    return Shortlist(matches, settings.gated_comparisons, fell_back=False)


async def compare(
    task: Task, settings: PruneSettings, judge: Judge, index: int, samples: Mapping[int, list[int]]
) -> dict[int, float]:
    """Give each cluster's share of "same" verdicts, all from one call to the judge."""
    others = [(number, other) for number, members in samples.items() for other in members]
    comparisons = await judge([(index, other) for _, other in others]) if others else []
    agreeing = dict.fromkeys(samples, 0)
    for (number, other), found in zip(others, comparisons, strict=True):
        if not 0 <= found.probability <= 1:
            raise ValueError(f"the judge gave {found.probability} as a probability")
        same = found.probability > settings.judge_threshold
        agreeing[number] += same
        task.trail.append(Judgement(index, other, found.probability, same, found.tokens, found.cut))
    if settings.judge != PROBE:
        tokens = sum(found.tokens for found in comparisons)
        task.trail.append(Cost(judge_prompts=len(comparisons), judge_tokens=tokens))
    return {number: agreeing[number] / len(members) for number, members in samples.items()}


def finalists(
    task: Task, settings: PruneSettings, clusters: Sequence[Sequence[int]], traces: Sequence[Trace]
) -> list[int]:
    """Sample the largest cluster's paused traces, and add its ended ones, which are free."""
    largest, budget = max(clusters, key=len), settings.finish_traces
    if len(largest) == 1:  # No two traces agree, so the judge has told us nothing.
        largest, budget = range(len(traces)), settings.fallback_traces
    paused = [index for index in largest if traces[index].stopped]
    ended = [index for index in largest if not traces[index].stopped]
    return sorted(ended + Random(task.seed("finish")).sample(paused, min(budget, len(paused))))
