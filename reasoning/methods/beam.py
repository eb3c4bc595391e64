"""Step-level beam search: one model proposes steps, and its own perplexity picks."""

from collections.abc import Sequence

from cobeam.reasoning.method import Method
from cobeam.reasoning.search.beam import BeamSettings, beam_search
from cobeam.reasoning.search.checks import check_beam, check_perplexities
from cobeam.reasoning.search.verifiers import by_consensus
from cobeam.reasoning.task import Outcome, Task


class SoloSettings(BeamSettings):
    def scorers_among(self, models: Sequence[str]) -> Sequence[str]:
        return models


async def solve(task: Task, settings: SoloSettings) -> Outcome:
    return await beam_search(task, settings, by_consensus(task, task.models))


_SUMMARY = "Beam search over steps, by one model's own perplexity"
METHOD = Method(
    "beam",
    _SUMMARY,
    SoloSettings,
    solve,
    verify=(check_perplexities, check_beam),
    continues_text=True,
)
