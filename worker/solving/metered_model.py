"""The model that a method sees: text in and out, journalled, limited and counted."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cobeam.reasoning.cost import Cost, count_nodes, shared_length
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.models import Completion, Likelihood, Sampling
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt
from cobeam.reasoning.steps import cut_at_stop, solution_stops
from cobeam.reasoning.tokens import BROKEN, MOST_TOKENS_OF_A_CHARACTER, longest_whole
from cobeam.reasoning.trail import Trace
from cobeam.worker.backend import Backend, SampleCallbacks
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.encoding import Encoder
from cobeam.worker.solving.journal import Journal, content_key
from cobeam.worker.solving.reuse import TraceReuse

_A_WORD = "A"
_BARE_PROMPT = Prompt(PLACEHOLDER)


class MeteredModel:
    """Puts one problem's calls to a back end, from that problem's thread."""

    def __init__(
        self,
        backend: Backend,
        preamble: str,
        journal: Journal,
        budget: TokenBudget,
        revision: str = "",
        question: str = "",
        prompt: Prompt = _BARE_PROMPT,
        texts: Sequence[str] = (),
        reuse: TraceReuse | None = None,
    ) -> None:
        self._reuse = reuse or TraceReuse()
        self.name, self.context = backend.name, backend.context
        self._backend, self._journal, self._budget = backend, journal, budget
        self._identity, self._preamble = (backend.name, revision), preamble
        self._prompt, self._prompt_text = prompt, prompt.render(question)
        self._encode = Encoder(backend, preamble, *(texts or [question])).encode
        budget.exclude_wait(lambda: backend.waited_seconds)
        self._sequences: list[array[int]] = []
        self._generated_tokens = self._scored_tokens = 0

    async def count_tokens(self, text: str) -> int:
        opening, tokens = await self._encode(["", text])
        return len(tokens) - len(opening)

    async def last_tokens(self, text: str, count: int) -> str:
        opening, tokens = await self._encode(["", text])
        if len(tokens) - len(opening) <= count:
            return text
        # The first of them may be the end of a character.
        return (await self._backend.decode(tokens, len(tokens) - count)).lstrip(BROKEN)

    async def special_spellings(self, text: str) -> Collection[str]:
        return await self._backend.special_spellings(text)

    async def check_room(self, problem_id: str) -> None:
        """Refuse a problem whose prompt leaves the model no room to answer."""
        (tokens,) = await self._encode([self._prompt_text])
        if len(tokens) >= self.context:
            raise InputError(
                f"the prompt of problem {problem_id} is too long: {len(tokens)} tokens, "
                f"and the context of {self.name} is {self.context} tokens"
            )

    async def generate(self, prefix: str, samplings: Sequence[Sampling]) -> list[Completion]:
        async def draw(rationed: Sequence[Sampling]) -> list[Completion]:
            prompt = await self._encode_to_continue(prefix)
            room = self.context - len(prompt)
            fitting = [replace(each, max_tokens=min(each.max_tokens, room)) for each in rationed]
            samples = await self._reuse.draw(
                self._reuse.keys(prompt, samplings),
                fitting,
                partial(self._sample, prefix, prompt),
                lambda: self._backend.spent.seconds,
                lambda tokens, start: self._backend.decode([*prompt, *tokens], len(prompt) + start),
            )
            samples = [await self._in_whole_characters(prompt, sample) for sample in samples]
            self._sequences += (array("i", [*prompt, *s.token_ids]) for s in samples if s.tokens)
            return samples

        samples, tokens = await self._budget.ration(samplings, draw)
        self._generated_tokens += tokens
        return samples

    async def score(self, prefix: str, texts: Sequence[str]) -> list[Likelihood | None]:
        # A token can straddle the boundary, so each text is encoded with its prefix.
        alone, *wholes = await self._encode([prefix, *(prefix + text for text in texts)])
        starts = [max(1, shared_length(alone, whole)) for whole in wholes]
        fitting = {
            place: (whole, start)
            for place, (whole, start) in enumerate(zip(wholes, starts, strict=True))
            if start < len(whole) <= self.context
        }
        log_probs = await self._journal.remember(
            content_key(self._identity, "score", prefix, list(texts)),
            lambda: self._backend.score(list(fitting.values())),
        )
        found = {
            place: Likelihood(len(whole) - start, log_prob)
            for (place, (whole, start)), log_prob in zip(fitting.items(), log_probs, strict=True)
        }
        self._scored_tokens += sum(likelihood.tokens for likelihood in found.values())
        self._sequences += (array("i", whole) for whole, _ in fitting.values())
        return [found.get(place) for place in range(len(texts))]

    async def read_states(self, traces: Sequence[Trace]) -> list[Any]:
        """Sum up each trace's hidden states; None if it has no tokens or overruns the context.

        Those that the model has just written are still cached, and take no pass.
        """
        (prompt,) = await self._encode([self._prompt_text])
        wholes = [
            [*prompt, *trace.token_ids]
            if trace.token_ids
            else (await self._encode([self._prompt_text + trace.text]))[0]
            for trace in traces
        ]
        fitting = {n: w for n, w in enumerate(wholes) if len(prompt) < len(w) <= self.context}
        states = await self._backend.read_states([(w, len(prompt)) for w in fitting.values()])
        self._sequences += (array("i", whole) for whole in fitting.values())
        found = dict(zip(fitting, states, strict=True))
        return [found.get(place) for place in range(len(traces))]

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]] = ((),)) -> None:
        self._backend.retain(prefixes, token_ids)

    def take_sequences(self) -> list["array[int]"]:
        """Hand over the token sequences so far, to be counted in another tree than its own."""
        taken, self._sequences = self._sequences, []
        return taken

    async def cost(self) -> Cost:
        (preamble,) = await self._encode([self._preamble])
        return (
            self._backend.spent
            + self._reuse.saved
            + Cost(
                generated_tokens=self._generated_tokens,
                scored_tokens=self._scored_tokens,
                distinct_tokens=count_nodes([array("i", preamble), *self._sequences])
                - len(preamble),
            )
        )

    async def _encode_to_continue(self, prefix: str) -> list[int]:
        """Encode a blank line that ends a step as it is before a word.

        At the end of a text, GPT-2's kind of tokenizer makes it one token, which the model has
        seen only before an indent.
        """
        if prefix.endswith("\n") and prefix[-2:].isspace() and self._is_solution(prefix):
            (tokens,) = await self._encode([prefix + _A_WORD])
            if await self._backend.decode(tokens, len(tokens) - 1) == _A_WORD:
                return tokens[:-1]
        return (await self._encode([prefix]))[0]

    def _is_solution(self, prefix: str) -> bool:
        """Say whether the prefix is the problem's prompt with some of a solution after it."""
        return prefix.startswith(self._prompt_text) and prefix != self._prompt_text

    async def _sample(
        self, prefix: str, prompt: list[int], samplings: Sequence[Sampling]
    ) -> list[Completion]:
        """Take each sample on from where the journal left it."""
        call = content_key(self._identity, "generate", prefix)
        keys = [_sample_key(call, sampling) for sampling in samplings]
        self._journal.begin_call()
        recalled = [self._journal.recall_sample(key) for key in keys]
        self._journal.recalled_calls += any(recalled)
        samples = [r or s.so_far for r, s in zip(recalled, samplings, strict=True)]
        unfinished = []
        for place, (found, sampling) in enumerate(zip(recalled, samplings, strict=True)):
            if found and (found.text or found.ending != "halt"):
                continue
            if samples[place].tokens < sampling.max_tokens and not self._budget.out_of_time():
                unfinished.append(place)
            else:
                so_far = samples[place]
                text = await self._backend.decode([*prompt, *so_far.token_ids], len(prompt))
                samples[place] = replace(so_far, text=text, ending="length")

        # What the model has written so far decides whether it is still reasoning.
        before = self._prompt.reply_opening + prefix[len(self._prompt_text) :] * self._is_solution(
            prefix
        )

        def stopped(number: int, text: str) -> str | None:
            sampling, marker = samplings[unfinished[number]], self._prompt.question_marker
            if not sampling.has_ended:
                return cut_at_stop(text, sampling.stop, marker, before)
            cut = cut_at_stop(text, solution_stops(marker), marker, before)
            return cut or (text if sampling.has_ended(text) else None)

        def report(number: int, sample: Completion) -> None:
            place = unfinished[number]
            samples[place] = replace(sample, text=stopped(number, sample.text) or sample.text)
            self._journal.note_sample(keys[place], samples[place])

        resumed = [replace(samplings[place], resume=samples[place]) for place in unfinished]
        callbacks = SampleCallbacks(
            report, self._budget.out_of_time, lambda *a: bool(stopped(*a)), self._reuse.note_length
        )
        limits = [sampling.max_tokens - sampling.so_far.tokens for sampling in resumed]
        async with self._budget.run.admit(limits) as taken:
            try:
                await self._backend.generate(prompt, resumed, callbacks)
            finally:
                ends = zip(unfinished, resumed, strict=True)
                taken += (samples[place].tokens - each.so_far.tokens for place, each in ends)
        return samples

    async def _in_whole_characters(self, prompt: list[int], sample: Completion) -> Completion:
        """Drop the part of a character in which a limit or a halt has left the text."""
        if sample.ending in ("stop", "eos") or not sample.text.endswith(BROKEN):
            return sample
        shorter = [
            await self._backend.decode([*prompt, *sample.token_ids[:-dropped]], len(prompt))
            for dropped in range(1, MOST_TOKENS_OF_A_CHARACTER)
        ]
        return replace(sample, text=longest_whole([sample.text, *shorter]))


def _sample_key(call: str, sampling: Sampling) -> str:
    return content_key(call, replace(sampling, resume=None), sampling.so_far.tokens)
