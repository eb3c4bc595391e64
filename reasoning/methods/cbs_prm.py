"""Collaborative Beam Search with a process reward model in place of the consensus."""

from cobeam.reasoning.method import Method
from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.search.beam import QuotaSettings, beam_search
from cobeam.reasoning.search.checks import check_beam, check_rewards
from cobeam.reasoning.search.verifiers import by_reward
from cobeam.reasoning.task import Outcome, Task


class CbsPrmSettings(RewardSettings, QuotaSettings):
    """Those of CBS, with a reward model in place of the scorers."""


async def solve(task: Task, settings: CbsPrmSettings) -> Outcome:
    return await beam_search(task, settings, by_reward(task, settings))


_SUMMARY = "Collaborative Beam Search, with a process reward model to pick"
METHOD = Method(
    "cbs-prm",
    _SUMMARY,
    CbsPrmSettings,
    solve,
    ensemble=True,
    verify=(check_rewards, check_beam),
    continues_text=True,
)
