"""Partial solutions, and the record of how they grew."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from cobeam.reasoning.models import Likelihood
from cobeam.reasoning.steps import STEP_MARKER, Passage
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Candidate, Choice, Repetition

_RUN_OF_WORDS = 4
_COPIED_SHARE = 0.8


def find_repetition(step: str, question: str, earlier_steps: str) -> Repetition | None:
    """Say whether a step copies the question or earlier text, which models find very probable."""
    runs = _word_runs(step)
    if not runs:
        return None
    distinct = set(runs)
    enough = _COPIED_SHARE * len(distinct)
    if len(distinct.intersection(_word_runs(earlier_steps))) >= enough:
        return "loop"
    if len(distinct.intersection(_word_runs(question))) >= enough:
        return "question"
    return "loop" if len(distinct) <= len(runs) / 2 else None


def _word_runs(text: str) -> list[tuple[str, ...]]:
    words = re.findall(r"\w+", re.sub(rf"{STEP_MARKER} ?\d+", "", text).lower())
    return list(zip(*(words[start:] for start in range(_RUN_OF_WORDS)), strict=False))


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

    def add(self, step: Passage, tokens: int, author: str) -> None:
        self.out_of_room |= step.cut_short
        if step.text.strip():
            proposal = self.proposals.setdefault(step.text, Proposal(tokens))
            proposal.authors.append(author)
            proposal.finished |= step.finished


@dataclass(frozen=True)
class Rating:
    step_score: float
    path_score: float
    likelihoods: Mapping[str, Likelihood] = field(default_factory=dict)


class Tree:
    """Writes each path that a search makes to the trail."""

    def __init__(self, task: Task) -> None:
        self._task, self._numbers = task, count()

    def extend(self, branching: Branching, ratings: Sequence[Rating | None]) -> list[Path]:
        """Make a path for each proposal, except those that a verifier had no room to rate."""
        parent, names = branching.parent, [model.name for model in self._task.models]
        paths = []
        for (text, proposal), rating in zip(branching.proposals.items(), ratings, strict=True):
            if rating is None:
                branching.out_of_room = True
                continue
            step = Candidate(
                number=next(self._numbers),
                parent=parent.steps[-1].number if parent.steps else None,
                round=len(parent.steps) + 1,
                text=text,
                authors=tuple(name for name in names if name in proposal.authors),
                samples=len(proposal.authors),
                likelihoods=rating.likelihoods,
                step_score=rating.step_score,
                path_score=rating.path_score,
                finished=proposal.finished,
                repetition=find_repetition(text, self._task.question, parent.text),
            )
            self._task.trail.append(step)
            paths.append(Path((*parent.steps, step), parent.tokens + proposal.tokens))
        return paths

    def conclude(self, best: Path, *, ran_dry: bool = False) -> Outcome:
        """Record the chosen path. One to which the models had nothing to add is not truncated."""
        self._task.trail.append(Choice(tuple(step.number for step in best.steps)))
        return self._task.outcome(best.text, truncated=not (best.finished or ran_dry))


def select(paths: Sequence[Path], most: int) -> list[Path]:
    """Take the best paths, best first; a tie goes to the older."""
    return sorted(paths, key=lambda path: (-path.score, path.steps[-1].number))[:most]
