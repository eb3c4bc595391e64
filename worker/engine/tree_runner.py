"""Serves generation and scoring from one token tree, within the slots of its pool."""

import time
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, islice
from typing import cast

from torch import Tensor
from transformers import PreTrainedModel

from cobeam.worker.engine.architecture import has_states, rope_switch
from cobeam.worker.engine.attention import KVPool
from cobeam.worker.engine.batch import Batch, Branch, pack
from cobeam.worker.engine.faults import BatchLimit, is_fatal, is_out_of_memory
from cobeam.worker.engine.forward import AttentionBackend, Forward
from cobeam.worker.engine.requests import Generation, Pick, Request, Scoring, WaitClock, charge
from cobeam.worker.engine.sampling import log_normalisers, pick_next
from cobeam.worker.engine.states.store import StateStore
from cobeam.worker.engine.tree import TokenTree

_SLOTS_TO_GROW = 16  # Left free for each running branch, lest a newcomer be evicted at once.


class TreeRunner:
    def __init__(
        self,
        model: PreTrainedModel,
        attention: AttentionBackend,
        capacity: int,
        step_tokens: int,
        states: int = 0,
    ) -> None:
        """Make room for `capacity` tokens, and for `states` if the model's layers have them."""
        self.tree = TokenTree(capacity)
        self.pool = KVPool(capacity)
        self._forward = Forward(model, self.pool, attention, step_tokens, states)
        self.state_pool = self._forward.state_pool
        self._states = StateStore(states) if has_states(model) else None
        self._rope_switch = rope_switch(model)
        self._limit = BatchLimit(step_tokens)
        self._waiting: deque[Request] = deque()
        self._wait_clock = WaitClock()
        self._running: dict[Request, Branch] = {}  # Oldest first.

    @property
    def backlog(self) -> int:
        tokens = (request.backlog for request in chain(self._waiting, self._running))
        return min(sum(islice(tokens, self._limit.size)), self._limit.size)

    def add(self, requests: Iterable[Request]) -> None:
        self._waiting.extend(requests)

    def retain(self, keeper: Hashable, sequences: Iterable[Sequence[int]]) -> None:
        self.tree.retain(keeper, sequences)

    def close(self) -> None:
        self.pool.free()
        self.state_pool.free()

    def is_long(self, request: Request) -> bool:
        """Say whether a plain pass over the request would use LongRoPE's long factors."""
        return self._rope_switch is not None and request.input_length > self._rope_switch

    def step(self) -> None:
        for request in [request for request in self._running if request.done.cancelled()]:
            self.tree.unpin(self._running.pop(request).path)
        self._admit()
        self._wait_clock.note(self._waiting)
        try:
            self._advance(list(self._running.values()))
        except Exception as error:
            if is_fatal(error):
                raise
            self._advance_each_problem_alone()

    def _admit(self) -> None:
        while self._waiting and not (
            self._states and len(self._running) >= self._states.most_branches
        ):
            request = self._waiting[0]
            if len(request.tokens) > self.tree.capacity:
                room = f"the KV cache holds {self.tree.capacity} tokens"
                request.finish(MemoryError(f"{room}, too few for one trace; raise --cache-gb"))
            elif not request.done.cancelled():
                spare, is_long = _SLOTS_TO_GROW * len(self._running), self.is_long(request)
                path = self.tree.pin(request.tokens, spare, is_long=is_long)
                if path is None:
                    return
                self._running[request] = Branch(request, path, is_long=is_long)
            self._waiting.popleft()

    def _advance_each_problem_alone(self) -> None:
        """Repeat a failed pass, so that its error reaches only the problems that cause it."""
        for usage in dict.fromkeys(request.usage for request in self._running):
            own = [request for request in self._running if request.usage is usage]
            try:
                self._advance([self._running[request] for request in own])
            except Exception as error:
                if is_fatal(error):
                    raise
                for request in filter(self._running.__contains__, own):
                    self.tree.unpin(self._running.pop(request).path)
                    request.finish(error)

    def _advance(self, branches: Sequence[Branch]) -> None:
        batch = (self._states.pack if self._states else pack)(branches, self._limit.size)
        if batch.fed:
            started = time.perf_counter()
            try:
                picks = self._read(self._forward(batch), batch, branches)
            except Exception as error:
                if is_out_of_memory(error) and self._limit.shrink(len(batch.fed)):
                    return
                raise
            self._limit.grow()
            if self._states:
                self._states.commit()
            for node in batch.fed:
                node.computed = True
            charge(batch.usages, time.perf_counter() - started)
            self._grow(picks)
        for branch in branches:
            request = branch.request
            if isinstance(request, Scoring) and next(branch.pending(), None) is None:
                scored = branch.path[request.start :]
                request.log_probs = [cast(float, node.log_prob) for node in scored]
                self._complete(request)

    def _read(
        self, logits: Tensor, batch: Batch, branches: Sequence[Branch]
    ) -> dict[Generation, Pick]:
        """Note the log-probabilities of known children, and pick each sample's next token."""
        normalisers = log_normalisers(logits)
        children = [child for node in batch.read for child in node.children.values()]
        rows = [row for node, row in batch.read.items() for _ in node.children]
        known = (logits[rows, [child.token for child in children]] - normalisers[rows]).tolist()
        for child, log_prob in zip(children, known, strict=True):
            child.log_prob = log_prob

        ready = {
            branch.request: batch.read[branch.path[-1]]
            for branch in branches
            if isinstance(branch.request, Generation) and branch.path[-1] in batch.read
        }
        picks = pick_next(logits, normalisers, list(ready.values()), list(ready))
        return dict(zip(ready, picks, strict=True))

    def _grow(self, picks: dict[Generation, Pick]) -> None:
        for request, pick in picks.items():
            if request not in self._running:
                continue  # Evicted for an older branch. It will draw the same token again.
            request.accept(pick)
            if request.ending != "eos":
                self._extend(request, pick)
            if request.ending:
                self._complete(request)
            elif (branch := self._running.get(request)) and branch.is_long != self.is_long(request):
                self._send_back(request)  # All its keys must be computed anew.

    def _extend(self, request: Generation, pick: Pick) -> None:
        """Add a node to the request's path, sending the youngest branches back to make room."""
        path = self._running[request].path
        while not self.tree.extend(path, pick.token):
            if request.ending:
                return
            youngest = next(reversed(self._running))
            self._send_back(youngest)
            if youngest is request:
                return
        path[-1].log_prob = pick.log_prob  # So its author scores a step without another pass.

    def _send_back(self, request: Request) -> None:
        self.tree.unpin(self._running.pop(request).path, keeper=request.usage)
        self._waiting.appendleft(request)

    def _complete(self, request: Request) -> None:
        if branch := self._running.pop(request, None):  # Else it was just sent back to wait.
            self.tree.unpin(branch.path, keeper=request.usage)
            request.finish()
