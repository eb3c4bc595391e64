"""Lets a method address every model alike, though each has its own prompt and sampling."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cobeam.reasoning.formats import ModelSettings
from cobeam.reasoning.models import Completion, Likelihood, Model, Sampling
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.steps import solution_stops


class OwnFormat:
    """Puts the model's `own` prompt where a text begins with the `usual` one, the first model's."""

    def __init__(
        self,
        model: Model,
        question: str,
        usual: Prompt,
        own: Prompt,
        settings: ModelSettings,
        run_temperature: object,
    ) -> None:
        self.name, self.context, self._model = model.name, model.context, model
        self._usual_text, self._own_text = usual.render(question), own.render(question)
        self._usual_stops, self._own_stops = (
            solution_stops(p.question_marker) for p in (usual, own)
        )
        self._sampling = settings.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        self._run_temperature = run_temperature

    async def generate(self, prefix: str, samplings: Sequence[Sampling]) -> list[Completion]:
        def as_own(sampling: Sampling) -> Sampling:
            if self._usual_stops != self._own_stops and prefix.startswith(self._usual_text):
                others = [s for s in sampling.stop if s not in self._usual_stops + self._own_stops]
                sampling = replace(sampling, stop=(*others, *self._own_stops))
            # What a method draws greedily, such as a critique, stays so.
            is_usual = sampling.temperature == self._run_temperature
            return replace(sampling, **self._sampling) if is_usual else sampling

        return await self._model.generate(self._own(prefix), list(map(as_own, samplings)))

    async def score(self, prefix: str, texts: Sequence[str]) -> list[Likelihood | None]:
        return await self._model.score(self._own(prefix), texts)

    def retain(self, prefixes: Sequence[str], token_ids: Sequence[Sequence[int]] = ((),)) -> None:
        self._model.retain(list(map(self._own, prefixes)), token_ids)

    async def count_tokens(self, text: str) -> int:
        return await self._model.count_tokens(self._own(text))

    async def last_tokens(self, text: str, count: int) -> str:
        return await self._model.last_tokens(text, count)

    async def special_spellings(self, text: str) -> Collection[str]:
        return await self._model.special_spellings(text)

    def _own(self, text: str) -> str:
        if not text.startswith(self._usual_text):
            return text
        return self._own_text + text[len(self._usual_text) :]
