"""The events that a method records as it works."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Likelihood, Origin

Repetition = Literal["question", "loop"]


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
    """One round of a search: the survivors, and each model's slots per open path and credit."""

    number: int
    beam: tuple[int, ...]
    quotas: Mapping[str, int] = field(default_factory=dict)
    samples: Mapping[str, int] = field(default_factory=dict)
    credits: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    """The candidates, first to last, whose text is the output."""

    path: tuple[int, ...]


@dataclass(frozen=True)
class Visits:
    """Where a tree search left a candidate."""

    number: int
    visits: int
    value: float


@dataclass(frozen=True)
class Exchange:
    """What a model was asked in some role, such as critic or aggregator, and what it replied."""

    round: int
    role: str
    model: str
    request: str
    reply: str


@dataclass(frozen=True)
class RecordedProbes:
    """The answers that a trace gave when it was asked after `every` so many tokens."""

    every: int
    answers: Sequence[str | None]

    def at(self, tokens: int) -> str | None:
        place = tokens // self.every - 1
        return self.answers[place] if 0 <= place < len(self.answers) else None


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
    token_ids: Sequence[int] = ()  # As they were sampled, with any that `text` has been cut before.
    origin: Origin | None = field(default=None, compare=False)
    probes: RecordedProbes | None = None  # Of a trace that was imported without its text.

    @classmethod
    def of_row(cls, row: Any) -> Self:
        """Read a row of `v_traces`, which has no confidences and no tokens."""
        about = row.model, row.text, row.tokens, row.finished, row.answer, row.stopped
        return cls(row.trace_index, *about)


@dataclass(frozen=True)
class FinalAnswer:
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
    paused: bool  # Else it ended before the pause.
    paused_text: str
    signature: int | None
    candidates: tuple[int, ...]
    fell_back: bool | None
    cluster: int
    at_cap: bool

    @property
    def columns(self) -> dict[str, object]:
        """The decision, as `v_traces` has it."""
        return {
            "signature": None if self.signature is None else f"{self.signature:016x}",
            "candidate_clusters": ",".join(map(str, self.candidates)),
            "fell_back": self.fell_back,
            "cluster": self.cluster,
            "at_cap": self.at_cap,
        }


@dataclass(frozen=True)
class Vote:
    index: int
    weight: float
    group: int | None = None  # Shared by the voters with equivalent answers.


@dataclass(frozen=True)
class Score:
    """What a trace was ranked by. Higher is better."""

    index: int
    score: float


@dataclass(frozen=True)
class Mark:
    """Whether a trace's answer is right. The worker adds this once the method is done."""

    index: int
    correct: bool


@dataclass(frozen=True)
class OwnAnswer:
    """An answer that follows from neither the vote nor the output. The worker adds this."""

    answer: str | None


@dataclass(frozen=True)
class EndpointRemark:
    """What an endpoint did not do as it was asked, such as take a parameter or give a reply."""

    model: str
    remark: str


SearchEvent = Candidate | Round | Choice | Visits
TraceEvent = Trace | FinalAnswer | Probe | Judgement | Assignment | Vote | Score | Mark
TabledEvent = SearchEvent | TraceEvent | Exchange | Cost  # A cost that no model counts by itself.
Event = object  # Any other dataclass goes to `v_events`.
