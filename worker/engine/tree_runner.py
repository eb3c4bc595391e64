"""Serves generation and scoring from one token tree, within the slots of its pool."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import chain, islice
from typing import cast

from transformers import PreTrainedModel

from cobeam.worker.engine.admission import GrowthForecast
from cobeam.worker.engine.architecture import has_states, rope_switch
from cobeam.worker.engine.attention import KVPool
from cobeam.worker.engine.batch import Branch, pack
from cobeam.worker.engine.devices import passes_at_once, thin_rows
from cobeam.worker.engine.drafts import Drafter
from cobeam.worker.engine.faults import BatchLimit, is_fatal, is_out_of_memory
from cobeam.worker.engine.forward import AttentionBackend, Forward
from cobeam.worker.engine.linear import rows_come_cheap
from cobeam.worker.engine.requests import (
    Finish,
    Generation,
    Pick,
    Request,
    Scoring,
    WaitClock,
)
from cobeam.worker.engine.states.store import StateStore
from cobeam.worker.engine.tree import TokenTree
from cobeam.worker.engine.tree_pass import Drawn, TreePass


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
        self._limit = BatchLimit(self._forward.most_rows)
        # A state cannot be taken back to before a wrong draft.
        self._thin_rows = thin_rows(model.device) * (rows_come_cheap(model) and not self._states)
        self._overlaps = passes_at_once(model.device) > 1 and not self._states
        self._drafter, self._forecast = Drafter(self.tree), GrowthForecast()
        self._waiting: deque[Request] = deque()
        self._wait_clock = WaitClock()
        self._running: dict[Request, Branch] = {}  # Oldest first.
        self._under_way: list[TreePass] = []
        self._has_cancellations = False

    @property
    def backlog(self) -> int:
        tokens = (request.backlog for request in chain(self._waiting, self._running))
        return min(sum(islice(tokens, self._limit.size)), self._limit.size)

    def add(self, requests: Iterable[Request]) -> None:
        for request in requests:
            request.done.add_done_callback(self._note_end)
            self._waiting.append(request)

    def retain(self, keeper: Hashable, sequences: Iterable[Sequence[int]]) -> None:
        self.tree.retain(keeper, sequences)

    def close(self) -> None:
        self.pool.free()
        self.state_pool.free()

    def is_long(self, request: Request) -> bool:
        """Say whether a plain pass over the request would use LongRoPE's long factors."""
        return self._rope_switch is not None and request.input_length > self._rope_switch

    def launch(self) -> Finish | None:
        if self._has_cancellations:
            self._has_cancellations = False
            for request in [request for request in self._running if request.done.cancelled()]:
                self.tree.unpin(self._running.pop(request).path)
        self._admit()
        self._wait_clock.note(self._waiting)
        branches = self._idle(self._running.values())
        most = self._limit.size
        rows = sum(branch.request.backlog for branch in branches[: 2 * most])
        if self._under_way:
            if self._states or 2 * rows < most:  # Two thin passes would each read all the weights.
                return None
        elif self._overlaps and rows >= most:
            most = min(most, -(-rows // 2))  # So that a second pass can follow at once.
        return self._start(branches, most, is_repeat=False)

    def _note_end(self, done: Future[None]) -> None:
        """Runs on the thread that ends a request. Asking each request at each pass is slow."""
        if done.cancelled():
            self._has_cancellations = True

    def _admit(self) -> None:
        if not self._waiting:
            return
        outlook = self._forecast.outlook(self._running)
        while self._waiting and not (
            self._states and len(self._running) >= self._states.most_branches
        ):
            request = self._waiting[0]
            if len(request.tokens) > self.tree.capacity:
                room = f"the KV cache holds {self.tree.capacity} tokens"
                request.finish(MemoryError(f"{room}, too few for one trace; raise --cache-gb"))
            elif not request.done.cancelled():
                outlook.add(request)
                free, is_long = self.tree.capacity - self.tree.pinned, self.is_long(request)
                is_tight = self._running and len(request.tokens) + outlook.most_growth > free
                spare = outlook.likely_growth() if is_tight else 0
                path = self.tree.pin(request.tokens, spare, is_long=is_long)
                if path is None:
                    return
                self._running[request] = Branch(request, path, is_long=is_long)
            self._waiting.popleft()

    def _idle(self, branches: Iterable[Branch]) -> list[Branch]:
        """Leave out the branches that wait for a pass that is under way."""
        busy = {node for each in self._under_way for node in each.batch.fed}
        return [branch for branch in branches if not (busy and branch.next_node() in busy)]

    def _start(self, branches: Sequence[Branch], most: int, *, is_repeat: bool) -> Finish:
        drafted = self._drafter.fill(branches, 0 if is_repeat else min(self._thin_rows, most))
        batch = (self._states.pack if self._states else pack)(branches, most)
        if batch.fed:
            try:
                self._under_way.append(TreePass(self._forward, batch, branches, drafted))
                return partial(self._finish, self._under_way[-1], is_repeat=is_repeat)
            except Exception as error:
                self._recover(branches, len(batch.fed), error, is_repeat=is_repeat)
        return self._complete_scorings

    def _finish(self, launched: TreePass, *, is_repeat: bool) -> None:
        self._under_way.remove(launched)
        try:
            samples = launched.wait()
        except Exception as error:
            self._recover(launched.branches, len(launched.batch.fed), error, is_repeat=is_repeat)
            return
        self._limit.grow()
        if self._states:
            self._states.commit()
        for drawn in samples:
            # One that was evicted for an older branch will draw the same tokens again.
            if self._running.get(drawn.request) is drawn.branch:
                self._grow(drawn)
        self._complete_scorings()

    def _recover(
        self, branches: Sequence[Branch], rows: int, error: Exception, *, is_repeat: bool
    ) -> None:
        """Repeat a failed pass for each problem, so that its error reaches only those at fault."""
        if is_fatal(error):
            raise error
        branches = self._idle(b for b in branches if self._running.get(b.request) is b)
        for branch in branches:
            self._cut_back(branch, len(branch.request.tokens))
        if is_out_of_memory(error) and self._limit.shrink(rows):
            return
        for usage in dict.fromkeys(branch.request.usage for branch in branches):
            own = [b for b in branches if b.request.usage is usage and b.request in self._running]
            if not is_repeat:
                self._start(own, self._limit.size, is_repeat=True)()
                continue
            for branch in own:
                self.tree.unpin(self._running.pop(branch.request).path)
                branch.request.finish(error)

    def _complete_scorings(self) -> None:
        for request, branch in list(self._running.items()):
            if isinstance(request, Scoring) and branch.is_scored():
                scored = branch.path[request.start :]
                request.log_probs = [cast(float, node.log_prob) for node in scored]
                self._complete(request)

    def _grow(self, drawn: Drawn) -> None:
        """Take a sample's picks for as long as its draft foresaw them, and one more."""
        branch, request, picks = drawn
        for pick in picks:
            length = len(request.tokens)
            request.accept(pick)
            is_over = request.ending or branch.is_long != self.is_long(request)
            if is_over or length == len(branch.path) or branch.path[length].token != pick.token:
                break
            request.usage.computed_tokens += not branch.path[length].computed
            branch.path[length].computed = True
        self._cut_back(branch, length)
        if request.ending != "eos":
            self._extend(request, pick)
        if request.ending:
            self._forecast.note_end(request)
            self._complete(request)
        elif is_over and request in self._running:
            self._send_back(request)  # Past LongRoPE's threshold, all its keys are computed anew.

    def _cut_back(self, branch: Branch, length: int) -> None:
        if len(branch.path) > length:
            self.tree.shorten(branch.path, length)
            branch.forget_from(length)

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
