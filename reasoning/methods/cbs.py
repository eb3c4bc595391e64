"""Collaborative Beam Search: propose, score, select, allocate."""

from asyncio import gather
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import fmean
from typing import Self

from pydantic import Field, model_validator

from cobeam.reasoning.models import Likelihood, Model, Sampling
from cobeam.reasoning.quotas import draw_quotas, even_quotas
from cobeam.reasoning.repetition import find_repetition
from cobeam.reasoning.settings import SamplingSettings
from cobeam.reasoning.steps import cut_step, step_stops
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Candidate, Choice, Round


class CbsSettings(SamplingSettings):
    beam_width: int = Field(4, ge=1, description="Paths that survive each round")
    candidates_per_round: int = Field(
        32, ge=1, le=4096, description="Steps sampled each round, over the whole beam"
    )
    quota_temperature: float = Field(
        0.1, gt=0, description="Lower gives more of the slots to the models whose steps survived"
    )
    max_steps: int = Field(12, ge=1, description="Limit of rounds")
    max_step_tokens: int = Field(128, ge=1, description="Limit of one step")

    @model_validator(mode="after")
    def _beam_divides_candidates(self) -> Self:
        if self.candidates_per_round % self.beam_width:
            raise ValueError(
                f"beam_width ({self.beam_width}) must divide "
                f"candidates_per_round ({self.candidates_per_round})"
            )
        return self


@dataclass(frozen=True)
class Path:
    steps: tuple[Candidate, ...] = ()
    tokens: int = 0

    @property
    def text(self) -> str:
        return "".join(step.text for step in self.steps)

    @property
    def score(self) -> float:
        return self.steps[-1].path_score

    @property
    def finished(self) -> bool:
        return bool(self.steps) and self.steps[-1].finished


@dataclass
class Proposal:
    """A step that one or more samples wrote after the same path."""

    tokens: int
    finished: bool = False
    authors: list[str] = field(default_factory=list)


@dataclass
class Branching:
    """The distinct steps proposed after one path, by their text."""

    parent: Path
    proposals: dict[str, Proposal] = field(default_factory=dict)
    out_of_room: bool = False


async def solve(task: Task, settings: CbsSettings) -> Outcome:
    names = [model.name for model in task.models]
    slots = settings.candidates_per_round // settings.beam_width
    quotas = even_quotas(names, slots)
    beam = [Path()] * settings.beam_width
    numbers = count()
    ran_dry = False

    for round_number in range(1, settings.max_steps + 1):
        growing = [p for p in beam if not p.finished and p.tokens < settings.max_tokens]
        if not growing:
            break
        branchings = await propose(task, settings, round_number, growing, quotas)
        extended = await score(task, round_number, branchings, numbers)
        contenders = [path for path in beam if path not in growing] + extended
        beam = select(contenders, settings.beam_width) or [path for path in beam if path.steps]
        credits = count_credits(beam, round_number, names)

        samples = {name: quota * len(growing) for name, quota in quotas.items()}
        survivors = tuple(path.steps[-1].number for path in beam)
        task.trail.append(Round(round_number, quotas, samples, survivors, credits))
        if not contenders:
            ran_dry = not any(branching.out_of_room for branching in branchings)
            break
        for model in task.models:
            model.retain([task.prompt_text + path.text for path in beam if not path.finished])
        seed = task.seed("quotas", round_number)
        quotas = draw_quotas(credits, slots, settings.quota_temperature, seed)

    best = next((path for path in beam if path.finished), beam[0] if beam else Path())
    task.trail.append(Choice(tuple(step.number for step in best.steps)))
    # Models that had room but nothing to add have ended their solution, not been cut off.
    truncated = not (best.finished or ran_dry)
    return Outcome(best.text, task.answer_in(best.text, truncated), truncated)


async def propose(
    task: Task,
    settings: CbsSettings,
    round_number: int,
    paths: Sequence[Path],
    quotas: Mapping[str, int],
) -> list[Branching]:
    """Have each model fill its quota after each path, and merge the duplicates."""
    marker = task.prompt.question_marker

    def samplings(slot: int, model: Model) -> list[Sampling]:
        return [
            Sampling(
                min(settings.max_step_tokens, settings.max_tokens - paths[slot].tokens),
                settings.temperature,
                settings.top_p,
                task.seed(round_number, slot, model.name, index),
                step_stops(marker),
            )
            for index in range(quotas[model.name])
        ]

    calls = [(slot, m) for slot in range(len(paths)) for m in task.models if quotas[m.name]]
    replies = await gather(
        *(m.generate(task.prompt_text + paths[slot].text, samplings(slot, m)) for slot, m in calls)
    )

    branchings = {path.text: Branching(path) for path in paths}  # Round 1's roots become one.
    for (slot, model), samples in zip(calls, replies, strict=True):
        before = paths[slot].text
        branching = branchings[before]
        for sample in samples:
            step = cut_step(sample, marker, before)
            branching.out_of_room |= step.cut_short
            if step.text.strip():
                proposal = branching.proposals.setdefault(step.text, Proposal(sample.tokens))
                proposal.authors.append(model.name)
                proposal.finished |= step.finished
    return list(branchings.values())


async def score(
    task: Task, round_number: int, branchings: Sequence[Branching], numbers: Iterator[int]
) -> list[Path]:
    """Have every model score every proposal, and record each as a candidate."""
    names = [model.name for model in task.models]

    async def ask_all(branching: Branching) -> list[list[Likelihood | None]]:
        prefix, texts = task.prompt_text + branching.parent.text, list(branching.proposals)
        return await gather(*(model.score(prefix, texts) for model in task.models))

    extended = []
    replies = await gather(*map(ask_all, branchings))
    for branching, by_model in zip(branchings, replies, strict=True):
        parent = branching.parent
        for (text, proposal), *scored in zip(branching.proposals.items(), *by_model, strict=True):
            if None in scored:  # No consensus without every model's perplexity.
                branching.out_of_room = True
                continue
            step_score = -fmean(likelihood.perplexity for likelihood in scored)
            step = Candidate(
                number=next(numbers),
                parent=parent.steps[-1].number if parent.steps else None,
                round=round_number,
                text=text,
                authors=tuple(name for name in names if name in proposal.authors),
                samples=len(proposal.authors),
                likelihoods=dict(zip(names, scored, strict=True)),
                step_score=step_score,
                path_score=fmean([*(earlier.step_score for earlier in parent.steps), step_score]),
                finished=proposal.finished,
                repetition=find_repetition(text, task.question, parent.text),
            )
            task.trail.append(step)
            extended.append(Path((*parent.steps, step), parent.tokens + proposal.tokens))
    return extended


def select(paths: Sequence[Path], beam_width: int) -> list[Path]:
    """The best paths, best first; a tie goes to the older."""
    return sorted(paths, key=lambda path: (-path.score, path.steps[-1].number))[:beam_width]


def count_credits(beam: Sequence[Path], round_number: int, names: Sequence[str]) -> dict[str, int]:
    """How many of this round's surviving steps each model wrote."""
    newest = (path.steps[-1] for path in beam)
    credits = Counter(
        name for step in newest if step.round == round_number for name in step.authors
    )
    return {name: credits[name] for name in names}
