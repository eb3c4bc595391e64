"""Serves generation and scoring from one token tree, within the slots of its pool."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import chain, islice
from typing import cast

from transformers import PreTrainedModel

from cobeam.worker.engine.admission import LengthForecast, Outlook
from cobeam.worker.engine.architecture import has_states, rope_switch
from cobeam.worker.engine.attention import KVPool
from cobeam.worker.engine.batch import Batch, Branch, pack
from cobeam.worker.engine.devices import passes_at_once, thin_rows
from cobeam.worker.engine.drafts import Drafter
from cobeam.worker.engine.faults import BatchLimit, is_fatal, is_out_of_memory
from cobeam.worker.engine.forward import AttentionBackend, Forward
from cobeam.worker.engine.hidden_states import summarise_states
from cobeam.worker.engine.linear import rows_come_cheap
from cobeam.worker.engine.requests import (
    Finish,
    Generation,
    Pick,
    Reading,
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
        *,
        keeps_hidden_states: bool = False,
    ) -> None:
        """Make room for `capacity` tokens, and for `states` if the model's layers have them."""
        self.tree = TokenTree(capacity)
        self.pool = KVPool(capacity)
        self._forward = Forward(
            model,
            self.pool,
            attention,
            step_tokens,
            states,
            keeps_hidden_states=keeps_hidden_states,
        )
        self.state_pool = self._forward.state_pool
        self._states = StateStore(states) if has_states(model) else None
        self._rope_switch = rope_switch(model)
        self._limit = BatchLimit(self._forward.most_rows)
        # A state cannot be taken back to before a wrong draft.
        self._thin_rows = thin_rows(model.device) * (rows_come_cheap(model) and not self._states)
        self._overlaps = passes_at_once(model.device) > 1 and not self._states
        self._drafter, self._forecast = Drafter(self.tree), LengthForecast()
        self._waiting: deque[Request] = deque()
        self._wait_clock = WaitClock()
        self._running: dict[Request, Branch] = {}  # Oldest first.
        self._under_way: list[TreePass] = []
        self._has_cancellations = False

    @property
    def backlog(self) -> int:
        return _backlog(chain(self._waiting, self._running), self._limit.size)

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
        self._shed()
        self._admit()
        self._wait_clock.note(self._waiting)
        most, running = self._limit.size, self._running.values()
        rows = _backlog((branch.request for branch in self._idle(running)), 2 * most)
        if self._under_way:
            if self._states or 2 * rows < most:  # Two thin passes would each read all the weights.
                return None
        elif self._overlaps and rows >= most:
            most = min(most, -(-rows // 2))  # So that a second pass can follow at once.
        return self._start(self._idle(running), most, is_repeat=False)

    def _note_end(self, done: Future[None]) -> None:
        """Runs on the thread that ends a request. Asking each request at each pass is slow."""
        if done.cancelled():
            self._has_cancellations = True

    def _shed(self) -> None:
        """Send samples back while that is cheap, once the first ones have proved to be long."""
        running, forecast = self._running, self._forecast
        while len(running) > 1 and forecast.has_proved_long(next(iter(running))):
            if Outlook(forecast, running).likely_growth() <= self.tree.free:
                break
            self._send_back(next(reversed(running)))

    def _admit(self) -> None:
        if not self._waiting:
            return
        outlook = Outlook(self._forecast, self._running)
        while self._waiting and not (
            self._states and len(self._running) >= self._states.most_branches
        ):
            request = self._waiting[0]
            if len(request.tokens) > self.tree.capacity:
                room = f"the KV cache holds {self.tree.capacity} tokens"
                request.finish(MemoryError(f"{room}, too few for one trace; raise --cache-gb"))
            elif not request.done.cancelled():
                outlook.add(request)
                is_long, most = self.is_long(request), len(request.tokens) + outlook.most_growth
                spare = outlook.likely_growth() if self._running and most > self.tree.free else 0
                path = self.tree.pin(request.tokens, spare, is_long=is_long)
                if path is None:
                    return
                self._running[request] = Branch(request, path, is_long=is_long)
            self._waiting.popleft()

    def _idle(self, branches: Iterable[Branch]) -> Iterator[Branch]:
        """Leave out the branches that wait for a pass that is under way."""
        busy = {node for each in self._under_way for node in each.batch.fed}
        return (branch for branch in branches if not (busy and branch.next_node() in busy))

    def _start(self, branches: Iterator[Branch], most: int, *, is_repeat: bool) -> Finish:
        thin_rows = 0 if is_repeat else min(self._thin_rows, most)
        first = list(islice(branches, thin_rows))
        drafted = self._drafter.fill(first, thin_rows)
        batch = (self._states.pack if self._states else pack)(chain(first, branches), most)
        if batch.fed:
            try:
                self._under_way.append(TreePass(self._forward, batch, drafted))
                return partial(self._finish, self._under_way[-1], is_repeat=is_repeat)
            except Exception as error:
                self._recover(batch, error, is_repeat=is_repeat)
        return partial(self._complete_scorings, batch)

    def _finish(self, launched: TreePass, *, is_repeat: bool) -> None:
        self._under_way.remove(launched)
        try:
            samples = launched.wait()
        except Exception as error:
            self._recover(launched.batch, error, is_repeat=is_repeat)
            return
        self._limit.grow()
        if self._states:
            self._states.commit()
        for drawn in samples:
            if self._is_running(drawn.branch):  # Else it was evicted, and will draw the same again.
                self._grow(drawn)
        self._complete_scorings(launched.batch)

    def _recover(self, batch: Batch, error: Exception, *, is_repeat: bool) -> None:
        """Repeat a failed pass for each problem, so that its error reaches only those at fault."""
        if is_fatal(error):
            raise error
        branches = list(self._idle(filter(self._is_running, batch.branches)))
        for branch in branches:
            self._cut_back(branch, len(branch.request.tokens))
        if is_out_of_memory(error) and self._limit.shrink(len(batch.fed)):
            return
        if is_repeat:
            for branch in branches:
                self.tree.unpin(self._running.pop(branch.request).path)
                branch.request.finish(error)
            return
        for usage in dict.fromkeys(branch.request.usage for branch in branches):
            own = (b for b in branches if b.request.usage is usage and self._is_running(b))
            self._start(own, self._limit.size, is_repeat=True)()

    def _is_running(self, branch: Branch) -> bool:
        return self._running.get(branch.request) is branch

    def _complete_scorings(self, batch: Batch) -> None:
        for branch in filter(self._is_running, batch.branches):
            request = branch.request
            if branch.is_sample or branch.next_node() is not None:
                continue
            if isinstance(request, Scoring):
                scored = branch.path[request.start :]
                request.log_probs = [cast(float, node.log_prob) for node in scored]
            elif isinstance(request, Reading):
                slots = [node.slot for node in branch.path[request.start - 1 : -1]]
                request.summary = summarise_states(self.pool.hidden_states(slots))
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


def _backlog(requests: Iterable[Request], most: int) -> int:
    """Count the requests' rows, up to `most`. There may be thousands more."""
    rows = 0
    for request in requests:
        if (rows := rows + request.backlog) >= most:
            return most
    return rows
