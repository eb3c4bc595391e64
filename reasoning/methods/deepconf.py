"""Stops traces that lose confidence, and weighs the votes of the rest (Fu et al. 2025)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from cobeam.reasoning.halts import ConfidenceFloor
from cobeam.reasoning.method import Method
from cobeam.reasoning.settings import CONFIDENCE_TOP_K, VotingSettings, following
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.voting import vote


class DeepConfSettings(VotingSettings):
    warmup_traces: int = Field(
        default_factory=following("traces", lambda traces: min(16, max(1, traces // 2))),
        ge=1,
        description="Finished to set the threshold; half of the traces, at most 16",
    )
    keep: float = Field(0.9, gt=0, le=1, description="Share of the warm-up above the threshold")
    window_tokens: int = Field(2048, ge=1, description="Tokens that confidence is averaged over")
    confidence_top_k: int = Field(
        CONFIDENCE_TOP_K,
        ge=1,
        le=100,
        description="Most probable tokens that a confidence is taken from",
    )


async def solve(task: Task, settings: DeepConfSettings) -> Outcome:
    window = settings.window_tokens
    async with open_traces(task, settings, settings.confidence_top_k) as source:
        indices = range(source.count)
        warmup = await source.draw(indices[: settings.warmup_traces])
        scores = [trace_score(trace.confidences, window) for trace in warmup]
        floor = float(np.quantile(scores, 1 - settings.keep))

        rest = await source.draw(indices[settings.warmup_traces :], ConfidenceFloor(window, floor))
        scores += [trace_score(trace.confidences, window) for trace in rest]
        scored = zip(warmup + rest, scores, strict=True)
        survivors = [(t, score) for t, score in scored if score >= floor and not t.stopped]
        return await vote(task, *zip(*survivors, strict=True))


def trace_score(confidences: Sequence[float], window: int) -> float:
    """Give the lowest mean over any window; the plain mean of a shorter trace."""
    if not confidences:
        return 0.0
    window = min(window, len(confidences))
    sums = np.concatenate([[0], np.cumsum(confidences, dtype=np.float64)])
    return float((sums[window:] - sums[:-window]).min() / window)


_SUMMARY = "Stop traces that lose confidence, and weigh the votes of the rest"
METHOD = Method(
    "deepconf",
    _SUMMARY,
    DeepConfSettings,
    solve,
    needs_confidences=True,
    replays=True,
    continues_text=True,
)
