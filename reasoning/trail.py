"""The events that a method records as it works."""

from collections.abc import Mapping
from dataclasses import dataclass

from cobeam.reasoning.models import Likelihood
from cobeam.reasoning.repetition import Repetition


@dataclass(frozen=True)
class Candidate:
    """A distinct step that was proposed and scored. `number` counts up within a problem."""

    number: int
    parent: int | None
    round: int
    text: str
    authors: tuple[str, ...]
    samples: int
    likelihoods: Mapping[str, Likelihood]
    step_score: float
    path_score: float
    finished: bool
    repetition: Repetition | None


@dataclass(frozen=True)
class Round:
    """One round of a search: slots per open path, the survivors, and the credit they earned."""

    number: int
    quotas: Mapping[str, int]
    samples: Mapping[str, int]
    beam: tuple[int, ...]
    credits: Mapping[str, int]


@dataclass(frozen=True)
class Choice:
    """The candidates, first to last, whose text is the output."""

    path: tuple[int, ...]


@dataclass(frozen=True)
class Trace:
    """One attempt at a whole solution."""

    index: int
    model: str
    text: str
    tokens: int
    finished: bool
    answer: str | None


Event = Candidate | Round | Choice | Trace
