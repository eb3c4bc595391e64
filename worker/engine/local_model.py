"""One problem's use of a model in the engine."""

import asyncio
from array import array
from collections.abc import Sequence
from functools import partial
from typing import Any

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.halts import watch_from
from cobeam.reasoning.models import Completion, Sampling
from cobeam.worker.backend import CHUNK_TOKENS, SampleCallbacks
from cobeam.worker.engine.loaded_model import LoadedModel
from cobeam.worker.engine.loop import DeviceLoop
from cobeam.worker.engine.requests import Generation, Reading, Request, Runner, Scoring, Usage
from cobeam.worker.engine.tokenizer import LocalTokenizer


class LocalModel(LocalTokenizer):
    def __init__(
        self, loaded: LoadedModel, runner: Runner, loop: DeviceLoop, preamble: str, *, chat: bool
    ) -> None:
        super().__init__(loaded.tokenizer, chat=chat)
        self.name, self.context = loaded.name, loaded.context
        self._loaded, self._runner, self._loop = loaded, runner, loop
        self._preamble = self._encode(preamble)
        self._usage = Usage()

    @property
    def spent(self) -> Cost:
        return Cost(computed_tokens=self._usage.computed_tokens, seconds=self._usage.seconds)

    @property
    def waited_seconds(self) -> float:
        return self._usage.waited_seconds

    async def generate(
        self, prompt: list[int], samplings: Sequence[Sampling], callbacks: SampleCallbacks
    ) -> None:
        def report_end(place: int, request: Generation, _: object) -> None:
            if request.ending:
                callbacks.report(place, _completion(request, self._text(request)))

        requests = [self._generation(prompt, s, n, callbacks) for n, s in enumerate(samplings)]
        endings = [asyncio.wrap_future(request.done) for request in requests]
        for place, (request, ending) in enumerate(zip(requests, endings, strict=True)):
            ending.add_done_callback(partial(report_end, place, request))
        await self._serve(requests, endings)

    async def score(self, sequences: Sequence[tuple[list[int], int]]) -> list[float]:
        requests = [Scoring(self._usage, tokens, start) for tokens, start in sequences]
        await self._serve(requests, [asyncio.wrap_future(request.done) for request in requests])
        return [sum(request.log_probs) for request in requests]

    async def read_states(self, sequences: Sequence[tuple[list[int], int]]) -> list[Any]:
        requests = [Reading(self._usage, tokens, start) for tokens, start in sequences]
        await self._serve(requests, [asyncio.wrap_future(request.done) for request in requests])
        return [request.summary for request in requests]

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]]) -> None:
        encoded = map(self._encode, prefixes)
        sequences = [[*tokens, *more] for tokens in encoded for more in token_ids]

        def retain() -> None:
            self._runner.retain(tuple(self._preamble), [self._preamble])
            self._runner.retain(self._usage, sequences)

        self._loop.call(retain)

    async def _serve(
        self, requests: Sequence[Request], endings: list[asyncio.Future[None]]
    ) -> None:
        self._loop.call(lambda: self._runner.add(requests))
        try:
            await asyncio.gather(*endings)
        finally:
            for request in requests:
                request.done.cancel()  # If one failed, the others' work is of no use.

    def _generation(
        self, prompt: list[int], sampling: Sampling, place: int, callbacks: SampleCallbacks
    ) -> Generation:
        so_far = sampling.so_far
        tokens = [*prompt, *so_far.token_ids]
        before = self._tokenizer.decode_from(tokens, len(prompt)) if sampling.halt else ""
        watch = sampling.halt and watch_from(
            sampling.halt, before, so_far.tokens, so_far.confidences
        )

        def halts(request: Generation) -> bool:
            piece = self._tokenizer.decode_from(tokens, len(tokens) - 1) if watch else ""
            return bool(watch and watch(piece, (request.confidences or [0.0])[-1]))

        def after_token(request: Generation) -> None:
            """End or report the sample, on the engine's thread."""
            text, halted = (
                self._text(request) if self._reached_stop(request) else "",
                halts(request),
            )
            request.ending = callbacks.ending(
                place, sampling, request.generated, text, halted=halted
            )
            if not request.ending and request.generated % CHUNK_TOKENS == 0:
                callbacks.report(place, _completion(request, ""))

        ends, confidences = self._loaded.end_tokens, list(so_far.confidences)
        return Generation(
            self._usage, tokens, len(prompt), sampling, ends, after_token, confidences
        )

    def _text(self, request: Generation) -> str:
        return self._tokenizer.decode_from(request.tokens, request.start)

    def _reached_stop(self, request: Generation) -> bool:
        stops = tuple(request.sampling.stop)
        if not (stops and self._tokenizer.may_complete(request.tokens[-1], stops)):
            return False
        # A token is at least a byte, so a stop string that has just ended lies within these.
        reach = max(len(stop.encode()) for stop in stops)
        start = max(request.start, len(request.tokens) - reach)
        recent = self._tokenizer.decode_from(request.tokens, start)
        return any(stop in recent for stop in stops)


def _completion(request: Generation, text: str) -> Completion:
    token_ids, confidences = request.tokens[request.start :], array("f", request.confidences)
    return Completion(text, request.generated, request.ending or "halt", token_ids, confidences)
