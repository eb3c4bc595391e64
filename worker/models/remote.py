"""One problem's use of a model on a server."""

import asyncio
import time
from array import array
from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from cobeam.reasoning.chat_marks import TAG
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.halts import TokenLimit, watch_from
from cobeam.reasoning.models import Completion, Ending, Sampling
from cobeam.reasoning.tokens import storable
from cobeam.scheduler.models.servers import Server
from cobeam.scheduler.models.servers.http import ServerError
from cobeam.scheduler.models.servers.server import MALFORMED_REPLY
from cobeam.worker.backend import CHUNK_TOKENS, SampleCallbacks

T = TypeVar("T")

_EVEN_CHUNKS = 4
_SLOWDOWN = 4  # A long chunk is waited for as if the server had become so much slower.


class RemoteModel:
    """A back end on a server. All that is sent counts as computed, cached there or not."""

    def __init__(self, server: Server, *, chat: bool = False) -> None:
        self.name, self.context = server.name, server.context
        self._server, self._chat = server, chat
        self._down_before = server.http.seconds_down
        self._tokens = 0
        self._seconds = self._waited_until = 0.0

    @property
    def spent(self) -> Cost:
        return Cost(computed_tokens=self._tokens, seconds=self._seconds)

    @property
    def waited_seconds(self) -> float:
        return self._server.http.seconds_down - self._down_before

    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return await self._all(self._server.encode(text, chat=self._chat) for text in texts)

    async def special_spellings(self, text: str) -> list[str]:
        """Try each part that looks like a special token, as a server does not list them."""
        if not (tags := list(dict.fromkeys(TAG.findall(text)))):
            return []
        line, *lines = await self.encode(["\n", *(f"\n{tag}" for tag in tags)])
        return [tag for tag, each in zip(tags, lines, strict=True) if len(each) <= len(line) + 1]

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        (text,) = await self._all([self._server.decode(tokens, start)])
        return text

    async def generate(
        self, prompt: list[int], samplings: Sequence[Sampling], callbacks: SampleCallbacks
    ) -> None:
        await self._all(self._sample(prompt, s, n, callbacks) for n, s in enumerate(samplings))

    async def score(self, sequences: Sequence[tuple[list[int], int]]) -> list[float]:
        self._tokens += sum(len(tokens) for tokens, _ in sequences)
        return await self._all(self._server.score(*sequence) for sequence in sequences)

    async def read_states(self, sequences: Sequence[tuple[list[int], int]]) -> list[Any]:
        raise InputError(f"a verifier reads hidden states, which the server of {self.name} keeps")

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]]) -> None:
        """Do nothing, as the server looks after its own cache."""

    async def _all(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        started = time.perf_counter()
        futures = [self._server.http.submit(each) for each in work]
        try:
            return await asyncio.gather(*map(asyncio.wrap_future, futures))
        except MALFORMED_REPLY as error:
            raise ServerError(f"{self._server.http.url} gave an unexpected reply") from error
        finally:
            for future in futures:
                future.cancel()
            now = time.perf_counter()  # Calls that overlap are waited for once.
            self._seconds += now - max(started, self._waited_until)
            self._waited_until = now

    async def _sample(
        self, prompt: list[int], sampling: Sampling, place: int, callbacks: SampleCallbacks
    ) -> None:
        """Write in chunks, each seeded by its position, so a resumed sample goes on alike."""
        so_far = sampling.so_far
        token_ids, confidences = list(so_far.token_ids), array("f", so_far.confidences)
        text = await self._server.decode([*prompt, *token_ids], len(prompt))
        watch = sampling.halt and watch_from(sampling.halt, text, len(token_ids), confidences)
        pause = (
            sampling.halt.tokens if isinstance(sampling.halt, TokenLimit) else sampling.max_tokens
        )
        ending: Ending | None = None
        token_seconds = 1.0  # Until it has been measured.
        while ending is None:
            done = len(token_ids)
            size = max(1, min(chunk_end(done), pause, sampling.max_tokens) - done)
            request = replace(sampling, max_tokens=size, seed=(sampling.seed + done) % 2**63)
            longer, started = max(0, size - CHUNK_TOKENS) * token_seconds, time.monotonic()
            chunk = await self._server.complete([*prompt, *token_ids], request, longer)
            token_seconds = (
                _SLOWDOWN * (time.monotonic() - started) / max(len(chunk.token_ids), CHUNK_TOKENS)
            )
            self._tokens += len(prompt) + done + len(chunk.token_ids)

            seen = zip(chunk.pieces, chunk.confidences or [0.0] * len(chunk.pieces), strict=True)
            halts = (n for n, token in enumerate(seen, 1) if watch and watch(*token))
            halt = next(halts, None)
            token_ids += chunk.token_ids[:halt]
            confidences.extend(chunk.confidences[:halt])
            whole = halt in (None, len(chunk.token_ids))
            if whole and not done:
                text = chunk.text
            else:  # A character can be split between two chunks.
                text = await self._server.decode([*prompt, *token_ids], len(prompt))

            # A stop string that does not count, as inside reasoning, has still ended the chunk.
            at_stop = chunk.ending == "stop" and any(stop in text for stop in sampling.stop)
            goes_on = at_stop or (chunk.ending == "length" and len(chunk.token_ids) >= size)
            own = chunk.ending if whole and not (goes_on and chunk.token_ids) else None
            ending = callbacks.ending(
                place, sampling, len(token_ids), text, halted=bool(halt), own=own
            )
            shown = storable(text) if ending else ""
            sample = Completion(
                shown, len(token_ids), ending or "halt", token_ids[:], confidences[:]
            )
            callbacks.report(place, sample)


def chunk_end(position: int) -> int:
    """Find where a sample's next chunk ends.

    Each request sends all the tokens so far. Chunks that grow by half keep their sum linear.
    """
    end = CHUNK_TOKENS
    while end <= position:
        end += CHUNK_TOKENS if end < _EVEN_CHUNKS * CHUNK_TOKENS else end // 2
    return end
