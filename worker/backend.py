"""What a local engine or a server must offer, in token ids."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Completion, Ending, Sampling

CHUNK_TOKENS = 256  # A long sample is reported this often, so a crash loses no more of it.


@dataclass(frozen=True)
class SampleCallbacks:
    """What a back end calls, from any thread, while it writes samples."""

    report: Callable[[int, Completion], None]  # A sample's place, and the sample so far.
    out_of_time: Callable[[], bool]
    # Given a sample's place and its text, which holds a stop string: whether that one counts.
    has_stopped: Callable[[int, str], bool] = lambda _place, _text: True
    note_length: Callable[[Sampling, int], None] = lambda _sampling, _tokens: None

    def ending(
        self,
        place: int,
        sampling: Sampling,
        tokens: int,
        text: str,
        *,
        halted: bool,
        own: Ending | None = None,
    ) -> Ending | None:
        """Decide why a sample of so many tokens ends, if it does. `own` is a server's reason.

        The text is looked at only for a stop string, so it may be left out where it has none.
        """
        self.note_length(sampling, tokens)
        if any(stop in text for stop in sampling.stop) and self.has_stopped(place, text):
            return "stop"
        if own is None and (tokens >= sampling.max_tokens or self.out_of_time()):
            return "length"
        return own or ("halt" if halted else None)


class AsyncTokenizer(Protocol):
    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Encode each after the model's opening tokens, unless they are in its chat format."""

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        """Give the text that the tokens from `start` on add to those before them."""

    async def special_spellings(self, text: str) -> Collection[str]:
        """Find the parts of a text that would be encoded as special tokens."""


class Backend(AsyncTokenizer, Protocol):
    """One problem's use of one model."""

    name: str
    context: int

    @property
    def spent(self) -> Cost:
        """The tokens computed and the seconds taken."""

    @property
    def waited_seconds(self) -> float:
        """How long its work was held up, by a full cache or a server that was down."""

    async def generate(
        self, prompt: list[int], samplings: Sequence[Sampling], callbacks: SampleCallbacks
    ) -> None:
        """Report each sample at its end, and on the way without text, as a halted one."""

    async def score(self, sequences: Sequence[tuple[list[int], int]]) -> list[float]:
        """Give the log-probability of each sequence's tokens from its given position on."""

    async def read_states(self, sequences: Sequence[tuple[list[int], int]]) -> list[Any]:
        """Sum up, as one array each, the hidden states that predict those tokens."""

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]]) -> None: ...
