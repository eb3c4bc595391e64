"""What a method is handed, and what it hands back."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.models import Fuser, Model, PairJudge, RewardModel
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.traces.source import Recording
from cobeam.reasoning.trail import Event, Trace

Verdict = Literal["correct", "wrong", "unparsed", "timeout", "ungraded"]
Equivalence = Callable[[str, str], Awaitable[bool]]


@dataclass(frozen=True)
class Roles:
    """The models in the roles that a method's settings name."""

    judge: PairJudge | None = None
    reward_model: RewardModel | None = None
    ranker: RewardModel | None = None
    fuser: Fuser | None = None
    critic: Model | None = None
    aggregator: Model | None = None


@dataclass(frozen=True)
class Task:
    """One problem, without its gold answer, and the means to work on it."""

    problem_id: str
    question: str
    prompt: Prompt
    models: Sequence[Model]
    equivalent: Equivalence
    run_seed: int
    kind: Kind = "number"
    choices: Sequence[str] = ()
    cast: Roles = field(default_factory=Roles)
    recording: Recording | None = None  # In replay, the traces to use instead of a model's.
    templates: Mapping[str, str] = field(default_factory=dict)  # Further prompts, by setting.
    trail: list[Event] = field(default_factory=list)

    @property
    def prompt_text(self) -> str:
        return self.prompt.render(self.question)

    def answer_in(self, solution: str, truncated: bool) -> str | None:
        return self.prompt.answer_in(solution, self.kind, self.choices, truncated=truncated)

    def outcome(self, output: str, *, truncated: bool) -> "Outcome":
        return Outcome(output, self.answer_in(output, truncated), truncated)

    def seed(self, *place: int | str) -> int:
        return derive_seed(self.run_seed, self.problem_id, *place)


def derive_seed(*place: int | str) -> int:
    """Derive a seed for one draw, which depends on nothing but its place in the run."""
    return int.from_bytes(hashlib.blake2b(json.dumps(place).encode(), digest_size=8).digest()) >> 1


@dataclass(frozen=True)
class Outcome:
    output: str
    answer: str | None
    truncated: bool

    @classmethod
    def of(cls, trace: Trace) -> "Outcome":
        return cls(trace.text, trace.answer, truncated=not trace.finished)
