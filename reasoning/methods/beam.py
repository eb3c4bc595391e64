"""Step-level beam search: one model proposes steps, and its own perplexity picks."""

from collections.abc import Sequence

from cobeam.reasoning.search.beam import BeamSettings, beam_search
from cobeam.reasoning.search.verifiers import by_consensus
from cobeam.reasoning.task import Outcome, Task


class SoloSettings(BeamSettings):
    def scorers_among(self, models: Sequence[str]) -> Sequence[str]:
        return models


async def solve(task: Task, settings: SoloSettings) -> Outcome:
    return await beam_search(task, settings, [task.models[0].name], by_consensus(task, task.models))
