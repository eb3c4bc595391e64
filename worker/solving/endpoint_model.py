"""One problem's use of a chat endpoint, whose replies may cost money."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from cobeam.reasoning.chat_marks import reply_of
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.formats import Format
from cobeam.reasoning.models import Completion, Likelihood, Sampling
from cobeam.reasoning.prompts import Prompt, Turn, spell_out
from cobeam.reasoning.steps import cut_at_stop
from cobeam.reasoning.trail import EndpointRemark
from cobeam.scheduler.models.servers.endpoint import Endpoint, Reply, estimate_tokens
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal, content_key
from cobeam.worker.solving.reuse import TraceReuse

_THINKING_ROOM = 8192  # For a brief reply of a model that cannot stop thinking.
_POLL_SECONDS = 0.02


class EndpointModel:
    """Journals each reply as it arrives, even if the method no longer waits for it."""

    def __init__(
        self,
        endpoint: Endpoint,
        journal: Journal,
        budget: TokenBudget,
        prompt: Prompt,
        question: str,
        settings: Format | None,
        reuse: TraceReuse,
    ) -> None:
        """A judge has no `settings`. Its prompts count towards `run_tokens` too."""
        self.name, self.context = endpoint.name, endpoint.context
        self.remarks: dict[EndpointRemark, None] = {}
        self._endpoint, self._journal, self._budget = endpoint, journal, budget
        self._prompt, self._prompt_text = prompt, prompt.render(question)
        self._variables, self._judges = (settings or Format()).template_variables, not settings
        self._reuse = reuse
        self._requests: list[Future[Any]] = []
        self._on_their_way, self._is_leaving = 0, False
        self._asked: set[str] = set()
        self._cost, self._waited_until = Cost(), 0.0
        down_before = endpoint.http.seconds_down
        budget.exclude_wait(lambda: endpoint.http.seconds_down - down_before)

    async def generate(self, prefix: str, samplings: Sequence[Sampling]) -> list[Completion]:
        goes_on = prefix.startswith(self._prompt_text) and prefix != self._prompt_text
        is_brief = all(sampling.brief for sampling in samplings)
        if (goes_on and not is_brief) or any(each.halt or each.resume for each in samplings):
            raise InputError(f"{self.name} only writes whole replies, and cannot pause or go on")

        async def ask(wanted: Sequence[Sampling]) -> list[Completion]:
            return await asyncio.gather(*(self._sample(prefix, each) for each in wanted))

        async def draw(rationed: Sequence[Sampling]) -> list[Completion]:
            keys = self._reuse.keys((prefix, self._prompt.turns, self._variables), rationed)
            return await self._reuse.draw(keys, rationed, ask, time.perf_counter)

        started = time.perf_counter()
        samples, tokens = await self._budget.ration(samplings, draw)
        now, prompts = time.perf_counter(), [sample.prompt_tokens for sample in samples]
        self._cost += Cost(
            generated_tokens=0 if self._judges else tokens,
            distinct_tokens=tokens + (0 if prefix in self._asked else max(prompts, default=0)),
            seconds=now - max(started, self._waited_until),  # Calls that overlap count once.
        )
        self._waited_until = now
        self._asked.add(prefix)
        return samples

    async def score(self, prefix: str, texts: Sequence[str]) -> list[Likelihood | None]:
        raise InputError(f"{self.name} only writes whole replies, and cannot score text")

    async def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    async def last_tokens(self, text: str, count: int) -> str:
        return text[len(text) - len(text) * count // max(estimate_tokens(text), count, 1) :]

    async def special_spellings(self, text: str) -> Collection[str]:
        return ()

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]] = ((),)) -> None:
        """Do nothing, as the endpoint looks after its own cache."""

    async def cost(self) -> Cost:
        return self._cost + self._reuse.saved

    async def leave(self, seconds: float | None) -> None:
        """Send no more, and wait up to so long for the replies that are being paid for."""

        async def all_arrived() -> None:
            self._is_leaving = True
            while self._on_their_way:
                await asyncio.sleep(_POLL_SECONDS)

        self._requests.append(arrival := self._endpoint.http.submit(all_arrived()))
        try:
            await asyncio.wait([asyncio.wrap_future(arrival)], timeout=seconds)
        finally:
            for request in self._requests:
                request.cancel()

    async def _sample(self, prefix: str, sampling: Sampling) -> Completion:
        key = content_key(self.name, prefix, sampling)
        if recalled := self._journal.recall_paid(key):
            self._journal.recalled_calls += 1
            reply = Reply(*recalled)
        elif sampling.max_tokens < 1 or self._budget.out_of_time():
            return Completion("", 0, "length")
        else:
            self._requests.append(
                request := self._endpoint.http.submit(self._buy(key, prefix, sampling))
            )
            reply = await asyncio.shield(asyncio.wrap_future(request))
            self._cost += Cost(computed_tokens=reply.prompt_tokens + reply.tokens)
        self.remarks |= {EndpointRemark(self.name, remark): None for remark in reply.remarks}
        self._reuse.note_length(sampling, reply.tokens)
        cut = cut_at_stop(reply.text, sampling.stop, "", "")
        ending = "stop" if cut else reply.ending
        return Completion(
            cut or reply.text, reply.tokens, ending, prompt_tokens=reply.prompt_tokens
        )

    async def _buy(self, key: str, prefix: str, sampling: Sampling) -> Reply:
        """Get a reply and journal it, on the endpoint's thread."""
        turns: list[Turn] = [("user", prefix)]
        if not sampling.brief and prefix.startswith(earlier := spell_out(self._prompt.turns)):
            turns = [*self._prompt.turns, ("user", prefix.removeprefix(earlier))]
        variables = Format(thinking=False).template_variables if sampling.brief else self._variables

        async def ask(room: bool) -> Reply:
            limited = replace(sampling, max_tokens=sampling.max_tokens + room * _THINKING_ROOM)
            async with self._budget.run.admit([limited.max_tokens]) as taken:
                reply = await self._endpoint.reply(turns, limited, variables, self._sending)
                taken.append(reply.tokens + reply.prompt_tokens * self._judges)
            return reply

        reply = await ask(has_room := sampling.brief and self._endpoint.always_thinks)
        if (
            sampling.brief
            and not has_room
            and reply.ending == "length"
            and not reply_of(reply.text)
        ):
            self._endpoint.always_thinks, first = True, reply
            reply = await ask(room=True)
            reply = reply._replace(tokens=first.tokens + reply.tokens)
        self._journal.note_paid(key, reply)
        return reply

    @contextmanager
    def _sending(self) -> Iterator[None]:
        if self._is_leaving:
            raise asyncio.CancelledError
        self._on_their_way += 1
        try:
            yield
        finally:
            self._on_their_way -= 1
