"""What a local engine or a server must offer, in token ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Completion, Sampling

CHUNK_TOKENS = 256  # A long sample is reported this often, so a crash loses no more of it.


@dataclass(frozen=True)
class Oversight:
    """Both are called from any thread."""

    report: Callable[[int, Completion], None]  # A sample's place, and the sample so far.
    out_of_time: Callable[[], bool]


class Backend(Protocol):
    """One problem's use of one model."""

    name: str
    context: int

    @property
    def spent(self) -> Cost:
        """The tokens computed and the seconds taken."""

    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each with the model's opening tokens."""

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        """The text that the tokens from `start` on add to those before them."""

    async def generate(
        self, prompt: list[int], samplings: Sequence[Sampling], oversight: Oversight
    ) -> None:
        """Report each sample at its end, and on the way without text, as a halted one."""

    async def score(self, sequences: Sequence[tuple[list[int], int]]) -> list[float]:
        """The log-probability of each sequence's tokens from its given position on."""

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]]) -> None: ...


def cut_at_stop(text: str, stops: Sequence[str]) -> str:
    """A stop string can end inside a token."""
    ends = [text.index(stop) + len(stop) for stop in stops if stop in text]
    return text[: min(ends, default=None)]
