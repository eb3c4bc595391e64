"""Beam search over steps, with quotas that follow the models whose steps survive."""

import math
import random
from asyncio import gather
from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import Field, model_validator

from cobeam.reasoning.search.paths import Path, Tree, select
from cobeam.reasoning.search.proposing import propose
from cobeam.reasoning.search.verifiers import Verifier
from cobeam.reasoning.settings import StepSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Round


class BeamSettings(StepSettings):
    beam_width: int = Field(4, ge=1, description="Paths that survive each round")
    candidates_per_round: int = Field(
        32, ge=1, le=4096, description="Steps sampled each round, over the whole beam"
    )

    @model_validator(mode="after")
    def _beam_divides_candidates(self) -> Self:
        if self.candidates_per_round % self.beam_width:
            raise ValueError(
                f"beam_width ({self.beam_width}) must divide "
                f"candidates_per_round ({self.candidates_per_round})"
            )
        return self

    @property
    def slots_per_path(self) -> int:
        return self.candidates_per_round // self.beam_width

    def generators_among(self, models: Sequence[str]) -> Sequence[str]:
        return models

    def next_quotas(self, credits: Mapping[str, int], seed: int) -> dict[str, int]:
        return even_quotas(list(credits), self.slots_per_path)

    def most_tokens(self, models: int) -> int:
        return self.candidates_per_round * self.most_solution_tokens


class QuotaSettings(BeamSettings):
    quota_temperature: float = Field(
        0.1, gt=0, description="Lower gives more of the slots to the models whose steps survived"
    )
    fixed_quotas: bool = Field(False, description="Keep the even quotas of round 1")

    @property
    def report_labels(self) -> Mapping[str, str]:
        return {"quotas": "fixed" if self.fixed_quotas else "earned"}

    def next_quotas(self, credits: Mapping[str, int], seed: int) -> dict[str, int]:
        if self.fixed_quotas:
            return super().next_quotas(credits, seed)
        return draw_quotas(credits, self.slots_per_path, self.quota_temperature, seed)


async def beam_search(task: Task, settings: BeamSettings, verify: Verifier) -> Outcome:
    """Run Algorithm 1 of the CBS paper: propose, score, select, allocate."""
    generators = settings.generators_among([model.name for model in task.models])
    quotas = even_quotas(generators, settings.slots_per_path)
    tree, beam = Tree(task), [Path()] * settings.beam_width
    ran_dry = False

    for round_number in range(1, settings.max_steps + 1):
        growing = [p for p in beam if not p.finished and p.tokens < settings.max_tokens]
        if not growing:
            break
        branchings = await propose(task, settings, round_number, growing, quotas)
        contenders = [path for path in beam if path not in growing]
        for branching, ratings in zip(
            branchings, await gather(*map(verify, branchings)), strict=True
        ):
            contenders += tree.extend(branching, ratings)
        beam = select(contenders, settings.beam_width) or [path for path in beam if path.steps]
        credits = count_credits(beam, round_number, generators)

        samples = {name: quota * len(growing) for name, quota in quotas.items()}
        survivors = tuple(path.steps[-1].number for path in beam)
        task.trail.append(Round(round_number, survivors, quotas, samples, credits))
        if not contenders:
            ran_dry = not any(branching.out_of_room for branching in branchings)
            break
        for model in task.models:
            model.retain([task.prompt_text + path.text for path in beam if not path.finished])
        quotas = settings.next_quotas(credits, task.seed("quotas", round_number))

    best = next((path for path in beam if path.finished), beam[0] if beam else Path())
    return tree.conclude(best, ran_dry=ran_dry)


def count_credits(beam: Sequence[Path], round_number: int, names: Sequence[str]) -> dict[str, int]:
    """Count how many of this round's surviving steps each model wrote."""
    newest = [path.steps[-1] for path in beam if path.steps[-1].round == round_number]
    return {name: sum(name in step.authors for step in newest) for name in names}


def even_quotas(models: Sequence[str], slots: int) -> dict[str, int]:
    """Share the slots equally, with any remainder going to the models named first."""
    share, remainder = divmod(slots, len(models))
    return {model: share + (place < remainder) for place, model in enumerate(models)}


def draw_quotas(
    credits: Mapping[str, int], slots: int, temperature: float, seed: int
) -> dict[str, int]:
    """Make one multinomial draw of `slots` from softmax(credits / temperature)."""
    most = max(credits.values())
    weights = [math.exp((credit - most) / temperature) for credit in credits.values()]
    drawn = random.Random(seed).choices(list(credits), weights, k=slots)
    return {model: drawn.count(model) for model in credits}
