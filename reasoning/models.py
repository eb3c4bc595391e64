"""What a method may ask of a language model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Ending = Literal["stop", "eos", "length"]


@dataclass(frozen=True)
class Sampling:
    """How to draw one sample. Temperature 0 is greedy; there is no top-k."""

    max_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Completion:
    """One sample. Its text includes the stop string that ended it, but no end-of-text token."""

    text: str
    tokens: int
    ending: Ending


@dataclass(frozen=True)
class Likelihood:
    """How probable a model finds some text, from its raw logits and in its own tokens."""

    tokens: int
    log_probability: float

    @property
    def perplexity(self) -> float:
        return math.exp(-self.log_probability / self.tokens)


class Model(Protocol):
    @property
    def name(self) -> str: ...

    async def generate(self, prefix: str, samplings: Sequence[Sampling]) -> list[Completion]:
        """Continue `prefix` once for each sampling."""

    async def score(self, prefix: str, texts: Sequence[str]) -> list[Likelihood | None]:
        """Score each text after `prefix`; None if it has no tokens or overruns the context."""

    def retain(self, prefixes: Sequence[str]) -> None:
        """Hint that only these texts will be continued, so the rest can leave the cache."""
