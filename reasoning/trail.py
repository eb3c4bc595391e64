"""The events that a method records as it works."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cobeam.reasoning.cost import Cost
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
    stopped: bool = False  # Halted by the method, rather than ended or cut off by a limit.
    confidences: Sequence[float] = ()


@dataclass(frozen=True)
class Destination:
    """The answer that a trace reached or would have. Equivalent answers share a group."""

    index: int
    answer: str | None
    group: int | None


@dataclass(frozen=True)
class Probe:
    """What a paused trace said when asked for its answer, the cue included."""

    index: int
    text: str
    answer: str | None


@dataclass(slots=True)  # Not frozen, which is slower to build: there can be 100,000 of these.
class Judgement:
    index: int
    other: int
    probability: float
    same: bool
    tokens: int
    cut: bool


@dataclass(frozen=True)
class Assignment:
    """How a trace came to be in its cluster."""

    index: int
    paused_characters: int
    signature: int | None
    candidates: tuple[int, ...]
    fell_back: bool | None
    cluster: int
    at_cap: bool


@dataclass(frozen=True)
class Vote:
    index: int
    weight: float


SearchEvent = Candidate | Round | Choice
TraceEvent = Trace | Destination | Probe | Judgement | Assignment | Vote
Event = SearchEvent | TraceEvent | Cost  # A cost here is one that no model can count by itself.
