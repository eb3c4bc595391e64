"""A language model as a pairwise judge, read from the probabilities of two labels."""

from asyncio import gather
from collections.abc import Sequence
from dataclasses import dataclass

from cobeam.reasoning.models import Comparison, Model, share_of
from cobeam.reasoning.prompts import fill

PLACEHOLDERS = ("{first}", "{second}")

_BOUNDARY_TOKENS = 16  # For opening tokens, and for merges where the parts meet.


@dataclass(frozen=True)
class CausalJudge:
    model: Model
    template: str
    same_label: str
    different_label: str

    async def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        """A trace that does not fit keeps its end, and its comparisons say that it was cut."""
        labels = [self.same_label, self.different_label]
        fixed = await self.model.count_tokens(fill(self.template, first="", second="".join(labels)))
        room = (self.model.context - fixed - _BOUNDARY_TOKENS) // 2
        if room < 1:
            raise ValueError(f"the judge's template fills the context of {self.model.name}")
        texts = dict.fromkeys(text for pair in pairs for text in pair)
        fitted = {text: await self.model.last_tokens(text, room) for text in texts}

        async def ask(first: str, second: str) -> Comparison:
            prompt = fill(self.template, first=fitted[first], second=fitted[second])
            same, different = await self.model.score(prompt, labels)
            if same is None or different is None:
                raise ValueError(f"the judge {self.model.name} could not score its labels")
            return Comparison(
                probability=share_of(same, different),
                tokens=await self.model.count_tokens(prompt) + same.tokens + different.tokens,
                cut=(fitted[first], fitted[second]) != (first, second),
            )

        comparisons = await gather(*(ask(*pair) for pair in pairs))
        self.model.retain([])
        return comparisons
