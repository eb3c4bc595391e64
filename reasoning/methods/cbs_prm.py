"""Collaborative Beam Search with a process reward model in place of the consensus."""

from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.search.beam import QuotaSettings, beam_search
from cobeam.reasoning.search.verifiers import by_reward
from cobeam.reasoning.task import Outcome, Task


class CbsPrmSettings(RewardSettings, QuotaSettings):
    pass


async def solve(task: Task, settings: CbsPrmSettings) -> Outcome:
    generators = [model.name for model in task.models]
    return await beam_search(task, settings, generators, by_reward(task, settings))
