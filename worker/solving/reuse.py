"""Takes traces that are already stored in place of drawing them again."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.halts import WholeWords, WordLimit, watch_from
from cobeam.reasoning.models import Completion, Ending, Origin, Sampling
from cobeam.worker.solving.journal import content_key

# Given keys, and the number of top tokens that confidences should be of.
FindSamples = Callable[[Collection[str], int], Mapping[str, Completion]]
Draw = Callable[[Sequence[Sampling]], Awaitable[list[Completion]]]
Decode = Callable[[Sequence[int], int], Awaitable[str]]  # A sample's tokens, from a position on.


@dataclass
class TraceReuse:
    """One problem's traces of one model: those that it takes, and the keys of those it draws."""

    weights: object = None  # What identifies them, if anything does.
    find: FindSamples | None = None  # None if nothing is to be taken.
    is_served: bool = False
    needs_confidences: bool = True  # Else a trace will do without those that are asked for.
    lengths: dict[int, int] = field(default_factory=dict)  # Kept up to date, by trace.
    saved: Cost = field(default_factory=Cost)

    def keys(self, prompt: object, samplings: Sequence[Sampling]) -> list[str | None]:
        """Hash all that decides each trace. Those of a prompt lie together in the index."""
        if self.weights is None or all(each.trace is None for each in samplings):
            return [None] * len(samplings)
        start = content_key(self.weights, prompt)[:20]

        def key(sampling: Sampling) -> str:
            chance = (sampling.temperature, sampling.top_p, sampling.seed)
            limits = sampling.max_tokens, sampling.stop
            return start + content_key(limits, chance if sampling.temperature else None)[:20]

        return [None if each.trace is None else key(each) for each in samplings]

    async def draw(
        self,
        keys: Sequence[str | None],
        samplings: Sequence[Sampling],
        draw: Draw,
        clock: Callable[[], float],
        decode: Decode | None = None,
    ) -> list[Completion]:
        """Take each trace as far as it is stored, and `draw` the rest.

        `clock` gives the model's seconds. Without `decode`, a trace is taken whole or not at all.
        """
        if all(each.trace is None for each in samplings):
            return await draw(samplings)
        wanted = {key for key in keys if key}
        stored = self.find(wanted, samplings[0].confidence_top_k) if self.find and wanted else {}
        samples, unfinished = [], {}
        for place, (key, sampling) in enumerate(zip(keys, samplings, strict=True)):
            sample, is_over = await self._take(stored.get(key or ""), sampling, decode)
            samples.append(sample)
            self.note_length(sampling, sample.tokens)
            if not is_over:
                unfinished[place] = replace(sampling, resume=sample) if sample.tokens else sampling
        started = clock()
        drawn = await draw(list(unfinished.values())) if unfinished else []
        new = [
            s.tokens - each.so_far.tokens
            for s, each in zip(drawn, unfinished.values(), strict=True)
        ]
        pace = (clock() - started) / max(1, sum(new))
        for (place, sampling), sample, tokens in zip(unfinished.items(), drawn, new, strict=True):
            before = sampling.so_far.origin
            seconds = pace * tokens + (before.seconds if before else 0)
            samples[place] = _stamp(
                sample, keys[place], sampling, seconds, bool(before and before.reused)
            )
            self.note_length(sampling, sample.tokens)
        return samples

    def note_length(self, sampling: Sampling, tokens: int) -> None:
        if sampling.trace is not None:
            self.lengths[sampling.trace] = tokens

    async def _take(
        self, stored: Completion | None, sampling: Sampling, decode: Decode | None
    ) -> tuple[Completion, bool]:
        """Take a sample on through a stored one, and say whether it ends or halts there."""
        so_far = sampling.so_far
        if not (stored and stored.origin and self._serves(stored, stored.origin, sampling)):
            return so_far, False
        length, ending = stored.tokens, stored.ending
        if decode:
            length, found = await _reach(stored, sampling, decode)
            ending = found or "halt"
        text = stored.text
        if decode and length < stored.tokens:
            text = await decode(stored.token_ids[:length], 0)
        has_them = sampling.confidence_top_k == stored.origin.confidence_top_k
        confidences = stored.confidences[: length * has_them]
        sample = Completion(
            text, length, ending, stored.token_ids[:length], confidences, stored.prompt_tokens
        )
        tokens = length - so_far.tokens
        seconds = stored.origin.seconds * (tokens / stored.tokens if stored.tokens else 1)
        is_first = not (so_far.origin and so_far.origin.reused)
        self.saved += Cost(
            seconds=seconds, reused_traces=is_first, reused_tokens=tokens, reused_seconds=seconds
        )
        seconds += so_far.origin.seconds if so_far.origin else 0
        return _stamp(sample, stored.origin.key, sampling, seconds, True), not decode or bool(found)

    def _serves(self, stored: Completion, origin: Origin, sampling: Sampling) -> bool:
        so_far, has_ended = sampling.so_far, stored.ending in ("stop", "eos")
        if sampling.confidence_top_k not in (0, origin.confidence_top_k) and self.needs_confidences:
            return False
        if self.is_served and isinstance(sampling.halt, WordLimit | WholeWords):
            return False  # It would take a request to read each token.
        goes_on = list(stored.token_ids[: so_far.tokens]) == list(so_far.token_ids)
        return goes_on and (stored.tokens > so_far.tokens or has_ended)


async def _reach(
    stored: Completion, sampling: Sampling, decode: Decode
) -> tuple[int, Ending | None]:
    """Find where a model would leave this sample, and why; None if beyond what is stored."""
    length, halted = min(stored.tokens, sampling.max_tokens), False
    if halt := sampling.halt:
        so_far, reads_text = sampling.so_far, isinstance(halt, WordLimit | WholeWords)
        watch = watch_from(halt, so_far.text, so_far.tokens, so_far.confidences)
        for place in range(so_far.tokens, length):
            piece = await decode(stored.token_ids[: place + 1], place) if reads_text else ""
            if watch(piece, stored.confidences[place] if stored.confidences else 0.0):
                length, halted = place + 1, True
                break
    own = stored.ending if length == stored.tokens else None
    if own == "stop":
        return length, own
    if length >= sampling.max_tokens:
        return length, "length"
    return length, "halt" if halted else own if own == "eos" else None


def _stamp(
    sample: Completion, key: str | None, sampling: Sampling, seconds: float, reused: bool
) -> Completion:
    if sampling.trace is None:
        return sample
    confidences = sample.confidences if len(sample.confidences) == sample.tokens else ()
    top_k = sampling.confidence_top_k if confidences or not sample.tokens else 0
    origin = Origin(key, seconds, reused, sample.text, sample.ending, top_k, sample.prompt_tokens)
    return replace(sample, confidences=confidences, origin=origin)
