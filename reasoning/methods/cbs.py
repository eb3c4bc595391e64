"""Collaborative Beam Search: the models propose steps, and their mean perplexity picks."""

from collections.abc import Sequence

from pydantic import Field

from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.formats import ModelName
from cobeam.reasoning.method import Method
from cobeam.reasoning.search.beam import QuotaSettings, beam_search
from cobeam.reasoning.search.checks import check_beam, check_perplexities
from cobeam.reasoning.search.verifiers import by_consensus
from cobeam.reasoning.task import Outcome, Task


class CbsSettings(QuotaSettings):
    generators: ModelName = Field("all", description="The models that propose, separated by commas")
    scorers: ModelName = Field("all", description="The models that score, separated by commas")

    def generators_among(self, models: Sequence[str]) -> Sequence[str]:
        return _pick(self.generators, models, "generator")

    def scorers_among(self, models: Sequence[str]) -> Sequence[str]:
        return _pick(self.scorers, models, "scorer")

    def check_models(self, models: Sequence[str]) -> None:
        if idle := set(models) - {*self.scorers_among(models), *self.generators_among(models)}:
            raise InputError(f"model {min(idle)} neither generates nor scores; leave it out")


async def solve(task: Task, settings: CbsSettings) -> Outcome:
    models = {model.name: model for model in task.models}
    scorers = [models[name] for name in settings.scorers_among(list(models))]
    return await beam_search(task, settings, by_consensus(task, scorers))


def _pick(listed: str, models: Sequence[str], role: str) -> list[str]:
    names = models if listed == "all" else [name.strip() for name in listed.split(",")]
    for name in names:
        if name not in models:
            raise unknown(role, name, models)
    return [model for model in models if model in names]


_SUMMARY = "Collaborative Beam Search: models propose steps, their mean perplexity picks"
METHOD = Method(
    "cbs",
    _SUMMARY,
    CbsSettings,
    solve,
    ensemble=True,
    verify=(check_perplexities, check_beam),
    continues_text=True,
)
