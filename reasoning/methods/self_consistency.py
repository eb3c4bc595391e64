"""A majority vote over sampled traces (Wang et al. 2022)."""

from pydantic import Field

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.method import Method
from cobeam.reasoning.settings import CONFIDENCE_TOP_K, VotingSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.opening import open_traces
from cobeam.reasoning.voting import vote


class SelfConsistencySettings(VotingSettings):
    confidence_top_k: int = Field(
        CONFIDENCE_TOP_K,
        ge=0,
        le=100,
        description="Stores token confidences for replays; 0 does not",
    )


async def solve(task: Task, settings: SelfConsistencySettings) -> Outcome:
    async with open_traces(task, settings, settings.confidence_top_k) as source:
        return await vote(task, await source.draw(range(source.count)))


async def check_even_vote(audit: Audit, _settings: SelfConsistencySettings) -> None:
    for row in audit.stored.traces:
        audit.expect("v_traces", row, vote_weight=1.0)


_SUMMARY = "A majority vote over sampled traces"
METHOD = Method(
    "self-consistency",
    _SUMMARY,
    SelfConsistencySettings,
    solve,
    replays=True,
    fair_sample=True,
    verify=(check_even_vote,),
)
