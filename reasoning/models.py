"""What a method may ask of a language model."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from cobeam.reasoning.halts import Halt

Ending = Literal["stop", "eos", "length", "halt"]


@dataclass(frozen=True)
class Sampling:
    """How to draw one sample. Temperature 0 is greedy; there is no top-k."""

    max_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    stop: tuple[str, ...] = ()
    confidence_top_k: int = 0  # If set, report minus the mean of so many top log-probabilities.
    halt: Halt | None = None
    resume: "Completion | None" = None  # A halted sample, which goes on as if it had not halted.
    # Says whether a text that has a stop string has really ended. The stops only prompt it to look.
    has_ended: Callable[[str], bool] | None = field(default=None, repr=False)
    brief: bool = field(default=False, repr=False)  # It is asked for a few words, not a solution.
    # The index of the trace that it is, if it is one. Only such a sample is stored and reused.
    trace: int | None = field(default=None, repr=False)

    @property
    def so_far(self) -> "Completion":
        return self.resume or Completion("", 0, "halt")


@dataclass(frozen=True)
class Origin:
    """What a trace was drawn with and how it came out, so that it need not be drawn again."""

    key: str | None  # Of its weights, prompt, sampling and seed; None if the weights are unknown.
    seconds: float
    reused: bool
    text: str  # Before it was cut to the solution.
    ending: Ending
    confidence_top_k: int
    prompt_tokens: int


@dataclass(frozen=True)
class Completion:
    """One sample. Its text includes the stop string that ended it, but no end-of-text token."""

    text: str
    tokens: int
    ending: Ending
    token_ids: Sequence[int] = ()
    confidences: Sequence[float] = ()
    prompt_tokens: int = 0  # Only an endpoint reports them, as nobody else can count its tokens.
    origin: Origin | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Likelihood:
    """How probable a model finds some text, from its raw logits and in its own tokens."""

    tokens: int
    log_probability: float

    @property
    def perplexity(self) -> float:
        return math.exp(-self.log_probability / self.tokens)


def share_of(first: Likelihood, second: Likelihood) -> float:
    """Give the probability of the first text, given that it is one of the two."""
    return (1 + math.tanh((first.log_probability - second.log_probability) / 2)) / 2  # No overflow.


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def context(self) -> int: ...

    async def count_tokens(self, text: str) -> int: ...

    async def last_tokens(self, text: str, count: int) -> str:
        """Give the end of the text; all of it if it has no more tokens than that."""

    async def special_spellings(self, text: str) -> Collection[str]:
        """Find the parts of a text that are special tokens to this model."""

    async def generate(self, prefix: str, samplings: Sequence[Sampling]) -> list[Completion]:
        """Continue `prefix` once for each sampling."""

    async def score(self, prefix: str, texts: Sequence[str]) -> list[Likelihood | None]:
        """Score each text after `prefix`; None if it has no tokens or overruns the context."""

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]] = ((),)) -> None:
        """Hint that only these texts, with these tokens after them, need stay in the cache."""


@dataclass(frozen=True, slots=True)
class Comparison:
    probability: float  # That two traces reach the same answer.
    tokens: int = 0
    cut: bool = False  # A trace was shortened to fit the judge.


class PairJudge(Protocol):
    async def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]: ...


class RewardModel(Protocol):
    async def rate(self, question: str, solutions: Sequence[Sequence[str]]) -> list[list[float]]:
        """Reward rival solutions, each given as its steps. Higher is better.

        A process model gives one for each step, and a ranker one for the whole. A solution that
        overruns the model's context gets none.
        """


class Fuser(Protocol):
    @property
    def name(self) -> str: ...

    async def fuse(self, request: str, max_tokens: int) -> Completion: ...
