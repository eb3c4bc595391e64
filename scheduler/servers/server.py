"""What vLLM and SGLang have in common. They are sent token ids, never text to continue."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from cobeam.reasoning.chat_marks import SAMPLE_TURN, end_of_turn
from cobeam.reasoning.cost import shared_length
from cobeam.reasoning.errors import InputError, first_line, unknown
from cobeam.reasoning.models import Ending, Sampling
from cobeam.scheduler.servers.link import Link, ServerError

# Servers fill in what is left out from the model's own defaults, which often have a top-k.
NEUTRAL_SAMPLING = {
    "top_k": -1,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
    "skip_special_tokens": False,
    "spaces_between_special_tokens": False,
}

_CONTEXT_TOKENS = 4
_UNEXPECTED_REPLY = (ServerError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Chunk:
    """One reply, without any end-of-text token."""

    text: str
    token_ids: list[int]
    pieces: list[str]  # The text of each token.
    confidences: list[float]
    ending: Ending


class Server(ABC):
    revision: str  # What the server says that it has loaded.
    context: int
    can_score: bool

    def __init__(self, name: str, model: str, link: Link) -> None:
        self.name, self.link = name, link
        self._model = model
        self.sample_turn = ""  # What its chat template makes of one.
        self._opening: list[int] = []
        self._turn_ends: list[int] = []  # Its generation config may omit them.

    async def introduce(self) -> None:
        try:
            cards = {
                c["id"]: c for c in (await self.link.request("/v1/models", patient=False))["data"]
            }
            if self._model not in cards:
                raise unknown(f"model of {self.link.url}", self._model, cards)
            card = cards[self._model]
            self.revision = f"served:{card.get('root') or self._model}"
            # Servers want room for a token after those that they score, and SGLang for one more.
            self.context = int(card["max_model_len"]) - 2
            marked, bare = await self._tokenize("a", special=True), await self._tokenize("a")
            self._opening = marked[: marked.index(bare[0])]
        except _UNEXPECTED_REPLY as error:
            cause = first_line(error) if isinstance(error, ServerError) else "an unexpected reply"
            raise InputError(f"cannot use {self.name}: {cause}") from error
        try:
            await self.score(await self.encode("1 + 1 = 2"), 1)
            self.can_score = True
        except _UNEXPECTED_REPLY:
            self.can_score = False
        with suppress(*_UNEXPECTED_REPLY):  # It has no chat template.
            self.sample_turn = await self._render(SAMPLE_TURN, add_generation_prompt=False)
            if (tag := end_of_turn(self.sample_turn)) and len(
                ids := await self._tokenize(tag)
            ) == 1:
                self._turn_ends = ids

    async def encode(self, text: str) -> list[int]:
        tokens = await self._tokenize(text) if text else []
        return tokens if tokens[: len(self._opening)] == self._opening else self._opening + tokens

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        """The text that the tokens from `start` on add to those before them."""
        if start >= len(tokens):
            return ""
        first = max(0, start - _CONTEXT_TOKENS)
        before = await self._detokenize(tokens[first:start]) if start else ""
        whole = await self._detokenize(tokens[first:])
        return whole[shared_length(before, whole) :]

    async def chat(self, message: str, options: dict[str, object]) -> str:
        messages = [{"role": "user", "content": message}]
        return await self._render(
            messages, add_generation_prompt=True, chat_template_kwargs=options
        )

    async def score(self, tokens: list[int], start: int) -> float:
        """The log-probability of the tokens from `start` on."""
        found = await self._log_probs(tokens, start)
        if len(found) != len(tokens) - start or not all(map(math.isfinite, found)):
            raise ServerError(f"{self.link.url} did not give a log-probability for every token")
        return sum(found)

    @abstractmethod
    async def complete(self, tokens: list[int], sampling: Sampling) -> Chunk: ...

    @abstractmethod
    async def _log_probs(self, tokens: list[int], start: int) -> list[float]: ...

    async def _render(self, messages: object, **options: object) -> str:
        body = {"model": self._model, "messages": messages, **options}
        return await self._detokenize((await self.link.request("/tokenize", body))["tokens"])

    async def _tokenize(self, text: str, *, special: bool = False) -> list[int]:
        body = {"model": self._model, "prompt": text, "add_special_tokens": special}
        return list((await self.link.request("/tokenize", body))["tokens"])

    @abstractmethod
    async def _detokenize(self, tokens: Sequence[int]) -> str: ...


def confidence(log_probs: Sequence[float], top_k: int) -> float:
    return -fmean(sorted(log_probs, reverse=True)[:top_k])
