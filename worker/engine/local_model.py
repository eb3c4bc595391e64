"""One problem's handle on a model in the engine. It runs on the problem's own thread."""

import asyncio
from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace

from cobeam.reasoning.cost import Cost, count_nodes, shared_length
from cobeam.reasoning.models import Completion, Likelihood, Sampling
from cobeam.worker.engine.loop import DeviceLoop
from cobeam.worker.engine.network import Network
from cobeam.worker.engine.requests import Account, Generation, Request, Runner, Scoring

_PREAMBLE_KEEPER = "preamble"


class LocalModel:
    def __init__(self, network: Network, runner: Runner, loop: DeviceLoop, preamble: str) -> None:
        self.name, self.context, self.split = (
            network.name,
            network.context,
            network.vocabulary.split,
        )
        self._network, self._runner, self._loop = network, runner, loop
        self._vocabulary = network.vocabulary
        self._preamble = self._vocabulary.encode(preamble)
        self._account = Account()
        self._sequences = [array("i", self._preamble)]
        self._generated_tokens = self._scored_tokens = 0

    async def generate(self, prefix: str, samplings: Sequence[Sampling]) -> list[Completion]:
        tokens = self._vocabulary.encode(prefix)
        room = self.context - len(tokens)
        if room < 1:
            return [Completion("", 0, "length") for _ in samplings]
        requests = [self._generation(tokens, sampling, room) for sampling in samplings]
        resumed = sum(request.generated for request in requests)
        await self._serve(requests)
        self._generated_tokens += sum(request.generated for request in requests) - resumed
        return [self._completion(request) for request in requests]

    async def score(self, prefix: str, texts: Sequence[str]) -> list[Likelihood | None]:
        alone = self._vocabulary.encode(prefix)
        requests = []
        for text in texts:
            # A token can straddle the boundary, so the text is encoded with its prefix.
            tokens = self._vocabulary.encode(prefix + text)
            requests.append(Scoring(self._account, tokens, max(1, shared_length(alone, tokens))))
        await self._serve([r for r in requests if r.start < len(r.tokens) <= self.context])
        self._scored_tokens += sum(len(request.log_probs) for request in requests)
        return [
            Likelihood(len(r.log_probs), sum(r.log_probs)) if r.log_probs else None
            for r in requests
        ]

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]] = ((),)) -> None:
        encoded = map(self._vocabulary.encode, prefixes)
        sequences = [[*tokens, *more] for tokens in encoded for more in token_ids]

        def retain() -> None:
            self._runner.retain(_PREAMBLE_KEEPER, [self._preamble])
            self._runner.retain(self._account, sequences)

        self._loop.call(retain)

    def cost(self) -> Cost:
        return Cost(
            generated_tokens=self._generated_tokens,
            scored_tokens=self._scored_tokens,
            distinct_tokens=count_nodes(self._sequences) - len(self._preamble),
            computed_tokens=self._account.computed_tokens,
            seconds=self._account.seconds,
        )

    async def _serve(self, requests: Sequence[Request]) -> None:
        self._loop.call(lambda: self._runner.add(requests))
        try:
            await asyncio.gather(*(asyncio.wrap_future(request.done) for request in requests))
        finally:
            for request in requests:
                request.done.cancel()  # If one failed, the others' work is of no use.
        self._sequences += (array("i", request.tokens) for request in requests)

    def _generation(self, prompt: list[int], sampling: Sampling, room: int) -> Generation:
        so_far = sampling.resume or Completion("", 0, "halt")
        return Generation(
            self._account,
            [*prompt, *so_far.token_ids],
            len(prompt),
            replace(sampling, max_tokens=min(sampling.max_tokens, room)),
            self._network.end_tokens,
            self._reached_stop,
            self._halt_test(sampling),
            list(so_far.confidences),
        )

    def _halt_test(self, sampling: Sampling) -> Callable[[Generation], bool]:
        if sampling.halt is None:
            return lambda _: False
        watch = sampling.halt.watcher()
        return lambda request: watch(
            self._vocabulary.decode_from(request.tokens, len(request.tokens) - 1),
            request.confidences[-1] if request.confidences else 0.0,
        )

    def _reached_stop(self, request: Generation) -> bool:
        if not (stops := request.sampling.stop):
            return False
        # A token is at least a byte, so a stop string that has just ended lies within these.
        reach = max(len(stop.encode()) for stop in stops)
        start = max(request.start, len(request.tokens) - reach)
        recent = self._vocabulary.decode_from(request.tokens, start)
        return any(stop in recent for stop in stops)

    def _completion(self, request: Generation) -> Completion:
        assert request.ending
        text = self._vocabulary.decode_from(request.tokens, request.start)
        ends = [text.index(stop) + len(stop) for stop in request.sampling.stop if stop in text]
        return Completion(
            text[: min(ends, default=None)],
            request.generated,
            request.ending,
            request.tokens[request.start :],
            array("f", request.confidences),
        )
