"""Serves any causal model through its native cache, for those that a token tree cannot serve."""

import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import torch
from transformers import PreTrainedModel

from cobeam.worker.engine.architecture import rope_switch
from cobeam.worker.engine.faults import BatchLimit, is_fatal, is_out_of_memory
from cobeam.worker.engine.hidden_states import averaging, middle_layers, summarise_states
from cobeam.worker.engine.requests import (
    Finish,
    Generation,
    Reading,
    Request,
    Scoring,
    WaitClock,
    charge,
)
from cobeam.worker.engine.sampling import Draw, Readout


class PlainRunner:
    """Works through one cohort at a time: requests of one kind, one length and one problem.

    Equal lengths need no padding, which recurrent state and length-dependent RoPE would notice.
    """

    def __init__(self, model: PreTrainedModel, capacity: int, step_tokens: int) -> None:
        # cuDNN plans its attention anew for every length, which made a token 4 times as slow.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self._model = model
        self._capacity = capacity
        self._step_tokens = step_tokens
        self._limit = BatchLimit(step_tokens)  # Of requests.
        self._waiting: list[Request] = []
        self._wait_clock = WaitClock()
        self._cohort: Sequence[Request] = ()
        self._passes: Iterator[None] = iter(())

    @property
    def backlog(self) -> int:
        return len(self._cohort) or min(len(self._waiting), self._limit.size)

    def add(self, requests: Iterable[Request]) -> None:
        self._waiting.extend(requests)

    def retain(self, keeper: Hashable, sequences: Iterable[Sequence[int]]) -> None:
        """Do nothing, as nothing is cached between requests."""

    def close(self) -> None:
        self._passes = iter(())

    def launch(self) -> Finish:
        self._step()
        return lambda: None

    def _step(self) -> None:
        try:
            if not self._cohort:
                self._start_cohort()
            self._wait_clock.note(self._waiting)
            next(self._passes)
            self._limit.grow()
        except StopIteration:
            self._cohort = ()
        except Exception as error:
            if is_fatal(error):
                raise
            if is_out_of_memory(error) and self._limit.shrink(len(self._cohort)):
                self._waiting[:0] = [each for each in self._cohort if not each.done.done()]
            else:
                for request in self._cohort:
                    request.finish(error)
            self._cohort = ()

    def _start_cohort(self) -> None:
        self._waiting = [request for request in self._waiting if not request.done.cancelled()]
        if not self._waiting:
            return
        first = self._waiting[0]
        length = len(first.tokens)
        alike = [r for r in self._waiting if r.usage is first.usage and len(r.tokens) == length]
        if isinstance(first, Generation):
            most = self._capacity // (first.start + first.sampling.max_tokens)
            samples = [request for request in alike if isinstance(request, Generation)]
            self._cohort = samples = samples[: max(1, min(most, self._limit.size))]
            self._passes = self._generate(samples)
        elif isinstance(first, Reading):
            self._cohort, self._passes = [first], self._read(first)
        else:
            texts = [request for request in alike if isinstance(request, Scoring)]
            self._cohort = texts = texts[
                : max(1, min(8 * self._step_tokens // length, self._limit.size))
            ]
            self._passes = self._score(texts)
        self._waiting = [request for request in self._waiting if request not in self._cohort]

    def _score(self, requests: Sequence[Scoring]) -> Iterator[None]:
        kept = max(len(request.tokens) - request.start for request in requests)
        inputs = [request.tokens[:-1] for request in requests]
        output = self._forward(inputs, use_cache=False, logits_to_keep=kept)
        for request, row in zip(requests, output.logits, strict=True):
            targets = request.tokens[request.start :]
            request.log_probs, _ = Readout(row[-len(targets) :], [*enumerate(targets)], ()).wait()
            request.finish()
        yield

    def _read(self, request: Reading) -> Iterator[None]:
        with averaging(middle_layers(self._model), self._model.device) as hidden:
            self._forward([request.tokens[:-1]], use_cache=False, logits_to_keep=1)
        request.summary = summarise_states(hidden[0][0, request.start - 1 :])
        request.finish()
        yield

    def _generate(self, requests: Sequence[Generation]) -> Iterator[None]:
        """Write a token a pass. Equal prompts share a prefill, and ended samples leave."""
        inputs = [list(tokens) for tokens in dict.fromkeys(tuple(r.tokens) for r in requests)]
        rows, cache = [inputs.index(request.tokens) for request in requests], None
        while True:
            output = self._forward(inputs, cache=cache, use_cache=True, logits_to_keep=1)
            draws = [Draw(n, r.sampling, r.generated) for n, r in zip(rows, requests, strict=True)]
            _, picks = Readout(output.logits[:, -1], (), draws).wait()
            for request, pick in zip(requests, picks, strict=True):
                request.accept(pick)
                if request.ending:
                    request.finish()
            live = {r: row for r, row in zip(requests, rows, strict=True) if not r.done.done()}
            if not live:
                return
            requests, rows = list(live), list(range(len(live)))
            if len(requests[0].tokens) - 1 == rope_switch(self._model):
                inputs, cache = [request.tokens for request in requests], None
            else:
                inputs, cache = [request.tokens[-1:] for request in requests], output.cache
                if list(live.values()) != list(range(len(output.logits))):
                    cache.reorder_cache(torch.tensor(list(live.values())))
            yield

    def _forward(self, inputs: Sequence[Sequence[int]], **arguments: object) -> Any:
        started = time.perf_counter()
        input_ids = torch.tensor(inputs, device=self._model.device)
        output = self._model(input_ids=input_ids, **arguments)
        charge([self._cohort[0].usage], time.perf_counter() - started, input_ids.numel())
        return output
