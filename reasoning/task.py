"""What a method is handed, and what it hands back."""

import hashlib
import json
from asyncio import gather
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.chat_marks import (
    ThinkingMarks,
    drop_thinking_marks,
    first_turn_mark,
    reply_of,
)
from cobeam.reasoning.models import Fuser, Model, PairJudge, RewardModel
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.traces.source import Recording
from cobeam.reasoning.trail import Event, Trace
from cobeam.reasoning.verifier import Verifier

Verdict = Literal["correct", "wrong", "unparsed", "timeout", "ungraded"]
Equivalence = Callable[[str, str], Awaitable[bool]]


@dataclass(frozen=True)
class Roles:
    """The models in the roles that a method's settings name."""

    judge: PairJudge | None = None
    reward_model: RewardModel | None = None
    ranker: RewardModel | None = None
    fuser: Fuser | None = None
    critic: Model | None = None
    aggregator: Model | None = None
    verifier: Verifier | None = None


@dataclass(frozen=True)
class Task:
    """One problem, without its gold answer, and the means to work on it."""

    problem_id: str
    question: str
    prompt: Prompt
    models: Sequence[Model]
    equivalent: Equivalence
    run_seed: int
    kind: Kind = "number"
    choices: Sequence[str] = ()
    cast: Roles = field(default_factory=Roles)
    recording: Recording | None = None  # In replay, the traces to use instead of a model's.
    templates: Mapping[str, str] = field(default_factory=dict)  # Further prompts, by setting.
    trail: list[Event] = field(default_factory=list)
    prompts: Mapping[str, Prompt] = field(
        default_factory=dict
    )  # By model. `prompt` is the first's.
    message_prompts: Mapping[str, Prompt] = field(default_factory=dict)  # A chat of one message.

    @property
    def prompt_text(self) -> str:
        return self.prompt.render(self.question)

    @property
    def mixes_chats(self) -> bool:
        """Whether a text may come from one of several models, of which some are in a chat."""
        return len(self.prompts) > 1 and any(prompt.chat for prompt in self.prompts.values())

    @property
    def thinking_marks(self) -> list[ThinkingMarks]:
        """Those of its models that are not among the known ones."""
        return [prompt.marks for prompt in self.prompts.values() if prompt.marks]

    def prompt_of(self, model: str) -> Prompt:
        return self.prompts.get(model, self.prompt)

    def answer_in(self, solution: str, truncated: bool, writer: str | None = None) -> str | None:
        """Extract an answer. Name the `writer`, as its template may have opened its reasoning."""
        if writer or not self.mixes_chats:
            prompt = self.prompt_of(writer or "")
            return prompt.answer_in(solution, self.kind, self.choices, truncated=truncated)
        own = self.thinking_marks
        marks = next((m for m in own if m.opening in solution or m.closing in solution), None)
        return extract_answer(solution, self.kind, self.choices, truncated=truncated, marks=marks)

    async def in_plain_words(self, text: str, writer: Model) -> str:
        """Cut a chat model's output to what another model may read: its reply, with no marks."""
        if not (prompt := self.prompt_of(writer.name)).chat:
            return text
        reply = reply_of(prompt.reply_opening + text, prompt.marks)
        return (await self.without_marks(reply))[0]

    async def without_marks(self, text: str) -> tuple[str, bool]:
        """Drop every model's thinking marks, and stop at any other special token; say if it did."""
        text = drop_thinking_marks(text, self.thinking_marks)
        readers = filter(None, (*self.models, self.cast.critic, self.cast.aggregator))
        spellings = await gather(*(model.special_spellings(text) for model in readers))
        end = first_turn_mark(text, [each for own in spellings for each in own])
        return text[:end], end is not None

    def outcome(self, output: str, *, truncated: bool, writer: str | None = None) -> "Outcome":
        return Outcome(output, self.answer_in(output, truncated, writer), truncated)

    def seed(self, *place: int | str) -> int:
        return derive_seed(self.run_seed, self.problem_id, *place)


def derive_seed(*place: int | str) -> int:
    """Derive a seed for one draw, which depends on nothing but its place in the run."""
    return int.from_bytes(hashlib.blake2b(json.dumps(place).encode(), digest_size=8).digest()) >> 1


@dataclass(frozen=True)
class Outcome:
    output: str
    answer: str | None
    truncated: bool

    @classmethod
    def of(cls, trace: Trace) -> "Outcome":
        return cls(trace.text, trace.answer, truncated=not trace.finished)
