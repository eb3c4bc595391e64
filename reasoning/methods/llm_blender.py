"""LLM-Blender: every model answers, a ranker orders the answers, and a fuser merges the best."""

import re
from asyncio import gather
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.method import Method
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.settings import Role, Settings
from cobeam.reasoning.steps import solution_stops, split_steps
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.live import as_trace
from cobeam.reasoning.trail import Exchange, Score

_FUSED_TOKENS = 1024  # In a chat, `max_tokens` leaves room for thinking.
_T5_TOKEN = re.compile(r"<(?=(?:/s|pad|unk|extra_id_\d+)>)")  # A space after it keeps it text.


class BlenderSettings(Settings):
    ranker: str = Field(
        "llm-blender/PairRM-hf", min_length=1, description="PairRM, or a process reward model"
    )
    fuser: str = Field("llm-blender/gen_fuser_3b", min_length=1, description="A T5 model")
    fused: int = Field(3, ge=1, le=100, description="Best answers that the fuser reads")

    @property
    def roles(self) -> Mapping[Role, str]:
        return {"ranker": self.ranker, "fuser": self.fuser}

    def most_tokens(self, models: int) -> int:
        return (models + 1) * self.max_tokens


async def solve(task: Task, settings: BlenderSettings) -> Outcome:
    ranker, fuser = task.cast.ranker, task.cast.fuser
    assert ranker
    assert fuser
    greedy = Sampling(settings.max_tokens, stop=solution_stops(task.prompt.question_marker))
    replies = await gather(
        *(
            m.generate(task.prompt_text, [replace(greedy, trace=n)])
            for n, m in enumerate(task.models)
        )
    )
    traces = [as_trace(task, task.models[n], n, sample) for n, (sample,) in enumerate(replies)]

    texts = await gather(*(task.in_plain_words(t.text, task.models[t.index]) for t in traces))
    rated = await ranker.rate(task.question, list(map(split_steps, texts)))
    scores = {index: min(rewards) for index, rewards in enumerate(rated) if rewards}
    best = sorted(scores, key=lambda index: -scores[index])[: settings.fused]
    task.trail.extend([*traces, *(Score(*each) for each in scores.items())])

    request = fuser_input(task.question, [texts[index] for index in best])
    most = min(settings.max_tokens, _FUSED_TOKENS) if task.prompt.chat else settings.max_tokens
    fused = await fuser.fuse(request, most)
    task.trail.append(Exchange(1, "fuser", fuser.name, request, fused.text))
    truncated = fused.ending == "length"  # The fuser has no reasoning that a template could open.
    answer = extract_answer(fused.text, task.kind, task.choices, truncated=truncated)
    return Outcome(fused.text, answer, truncated)


def fuser_input(question: str, answers: Sequence[str]) -> str:
    """Lay a request out as the published fuser was trained on it."""

    def as_text(text: str) -> str:
        return _T5_TOKEN.sub("< ", text)

    listed = (
        f"Candidate {n}: <extra_id_{n}>:{as_text(text)}</s>" for n, text in enumerate(answers)
    )
    closing = "Summarize candidates into a better one for the given instruction:"
    return f"Instruction: </s>Input: {as_text(question)}</s>{''.join(listed)}{closing}"


_SUMMARY = "Rank the models' answers in pairs, and fuse the best"
METHOD = Method("llm-blender", _SUMMARY, BlenderSettings, solve, ensemble=True)
