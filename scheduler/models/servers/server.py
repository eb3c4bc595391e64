"""What vLLM and SGLang have in common. They are sent token ids, never text to continue."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from cobeam.reasoning.chat_marks import SAMPLE_TURN, end_of_turn
from cobeam.reasoning.errors import InputError, first_line, unknown
from cobeam.reasoning.models import Ending, Sampling
from cobeam.reasoning.tokens import BROKEN, added_text, opening_tokens, with_opening
from cobeam.scheduler.models.servers.http import HttpClient, ServerChangedError, ServerError
from cobeam.scheduler.models.servers.identity import PROBE_TEXT, Identity, difference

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

MALFORMED_REPLY = (LookupError, TypeError, ValueError)
UNEXPECTED_REPLY = (ServerError, *MALFORMED_REPLY)

_MEASUREMENTS = 3  # Under load, a single one can be off.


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
    identity: Identity  # When it was introduced.
    _reserved_tokens: int  # Of the context, which the server keeps for itself.

    def __init__(self, name: str, model: str, http: HttpClient) -> None:
        self.name, self.http = name, http
        self._model = model
        self.sample_turn = ""  # What its chat template makes of one.
        self._opening: list[int] = []
        self._turn_ends: list[int] = []  # Its generation config may omit them.

    async def probe(self) -> None:
        try:
            listings = await self._list_models(patient=False)
            if self._model not in listings:
                raise unknown(f"model of {self.http.url}", self._model, listings)
            listing = listings[self._model]
            self.revision = f"served:{listing.get('root') or self._model}"
            self.context = int(listing["max_model_len"]) - self._reserved_tokens
            marked, bare = await self._tokenize("a", special=True), await self._tokenize("a")
            self._opening = opening_tokens(marked, bare)
        except UNEXPECTED_REPLY as error:
            cause = first_line(error) if isinstance(error, ServerError) else "an unexpected reply"
            raise InputError(f"cannot use {self.name}: {cause}") from error
        try:
            log_probs = await self._score_probe()
        except UNEXPECTED_REPLY:
            log_probs = []
        self.can_score = bool(log_probs)
        self.identity = {"reports": await self._reports(listing), "log_probs": log_probs}
        with suppress(*UNEXPECTED_REPLY):  # It has no chat template.
            self.sample_turn = await self._render(SAMPLE_TURN, add_generation_prompt=False)
            if (tag := end_of_turn(self.sample_turn)) and len(
                ids := await self._tokenize(tag)
            ) == 1:
                self._turn_ends = ids
        self.http.check = partial(self.check, self.identity)

    async def check(self, expected: Identity) -> None:
        """Make sure that the server holds the weights that it had when it was so identified."""
        for _ in range(_MEASUREMENTS):
            if (cause := await self._difference(expected)) is None:
                return
        raise ServerChangedError(
            f"the server of {self.name} holds other weights than the run began with: {cause}. "
            "Bring those back, or start a new run"
        )

    async def encode(self, text: str, *, chat: bool = False) -> list[int]:
        """Encode a text after the model's opening tokens. A chat template writes its own."""
        return with_opening(await self._tokenize(text) if text else [], self._opening, chat=chat)

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        """Give the text that the tokens from `start` on add to those before them."""
        return await added_text(self._detokenize, tokens, start, len(tokens))

    async def chat(self, messages: object, options: dict[str, object]) -> str:
        return await self._render(
            messages, add_generation_prompt=True, chat_template_kwargs=options
        )

    async def score(self, tokens: list[int], start: int) -> float:
        """Give the log-probability of the tokens from `start` on."""
        return sum(await self._checked_log_probs(tokens, start))

    @abstractmethod
    async def complete(
        self, tokens: list[int], sampling: Sampling, extra_seconds: float = 0
    ) -> Chunk: ...

    async def _list_models(self, *, patient: bool = True) -> dict[str, Any]:
        listed = await self.http.request("/v1/models", patient=patient)
        return {listing["id"]: listing for listing in listed["data"]}

    async def _reports(self, listing: dict[str, Any]) -> dict[str, object]:
        return {"root": listing.get("root")}

    async def _score_probe(self) -> list[float]:
        return await self._checked_log_probs(await self.encode(PROBE_TEXT), 1)

    async def _difference(self, expected: Identity) -> str | None:
        try:
            if (listing := (await self._list_models()).get(self._model)) is None:
                return "it no longer lists the model"
            log_probs = await self._score_probe() if expected["log_probs"] else []
        except MALFORMED_REPLY as error:
            raise ServerError(f"{self.http.url} gave an unexpected reply") from error
        return difference(
            expected, {"reports": await self._reports(listing), "log_probs": log_probs}
        )

    async def _checked_log_probs(self, tokens: list[int], start: int) -> list[float]:
        found = await self._log_probs(tokens, start)
        if len(found) != len(tokens) - start or not all(map(math.isfinite, found)):
            raise ServerError(f"{self.http.url} did not give a log-probability for every token")
        return found

    @abstractmethod
    async def _log_probs(self, tokens: list[int], start: int) -> list[float]: ...

    async def _render(self, messages: object, **options: object) -> str:
        body = {"model": self._model, "messages": messages, **options}
        return await self._detokenize((await self.http.request("/tokenize", body))["tokens"])

    async def _tokenize(self, text: str, *, special: bool = False) -> list[int]:
        body = {"model": self._model, "prompt": text, "add_special_tokens": special}
        return list((await self.http.request("/tokenize", body))["tokens"])

    @abstractmethod
    async def _detokenize(self, tokens: Sequence[int]) -> str: ...


def confidence(log_probs: Sequence[float], top_k: int) -> float:
    return -fmean(sorted(log_probs, reverse=True)[:top_k])


def align_pieces(pieces: Sequence[str], text: str) -> list[str]:
    """Mend tokens that were decoded singly, and so lost a space or part of a character."""
    mended, done = [], 0
    for piece in pieces:
        found = text.find(piece, done) if piece and BROKEN not in piece else -1
        end = done if found < 0 else found + len(piece)
        mended.append(text[done:end])
        done = end
    return mended
