"""A language model as a pairwise judge, read from its odds of two labels, or from its reply."""

import re
from asyncio import gather
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import BaseModel, Field, model_validator

from cobeam.reasoning.chat_marks import reply_of
from cobeam.reasoning.formats import FileName
from cobeam.reasoning.models import Comparison, Completion, Model, Sampling, share_of
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt, fill

PLACEHOLDERS = ("{first}", "{second}")

_BOUNDARY_TOKENS = 16  # For opening tokens, and for merges where the parts meet.


class JudgeSettings(BaseModel):
    judge_template: FileName = Field(
        "judge", description="A causal judge's prompt: a file with {first} and {second}"
    )
    same_label: str = Field("identical", min_length=1, description="A causal judge's yes")
    different_label: str = Field("not identical", min_length=1, description="A causal judge's no")

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        shorter, longer = sorted((self.same_label, self.different_label), key=len)
        if longer.startswith(shorter):
            raise ValueError("neither of same_label and different_label may begin with the other")
        return self


@dataclass(frozen=True)
class CausalJudge:
    model: Model
    template: str
    settings: JudgeSettings

    async def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        """Judge each pair. A trace that does not fit keeps its end, and is marked as cut."""
        labels = [self.settings.same_label, self.settings.different_label]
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


@dataclass(frozen=True)
class VerdictJudge:
    """A model that cannot score, and so writes a label. A reply with neither is an even chance."""

    model: Model
    template: str
    settings: JudgeSettings

    async def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        chances = {
            self.settings.same_label.lower(): 1.0,
            self.settings.different_label.lower(): 0.0,
        }
        # The longer first, as one may end in the other.
        labels = re.compile("|".join(map(re.escape, sorted(chances, key=len, reverse=True))))

        async def ask(first: str, second: str) -> Comparison:
            request = fill(self.template, first=first, second=second)
            reply = await ask_briefly(self.model, Prompt(PLACEHOLDER, chat=True), request, 32)
            named = set(labels.findall(re.sub(r"[*_`]", "", reply.text.lower())))
            chance = chances[named.pop()] if len(named) == 1 else 0.5
            return Comparison(chance, reply.prompt_tokens + reply.tokens)

        return await gather(*(ask(*pair) for pair in pairs))


async def ask_briefly(model: Model, chat: Prompt, message: str, max_tokens: int) -> Completion:
    """Send a chat model one message, and give its reply without any reasoning."""
    sampling = Sampling(max_tokens, brief=True)
    (reply,) = await model.generate(chat.render(message.rstrip()), [sampling])
    return replace(reply, text=reply_of(reply.text, chat.marks))
