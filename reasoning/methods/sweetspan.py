"""SweetSpan: each model proposes a few words, and the lowest mean perplexity wins (Xu et al.)."""

import re
from asyncio import gather
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from pydantic import Field

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.halts import WholeWords
from cobeam.reasoning.method import Method
from cobeam.reasoning.models import Completion, Model, Sampling
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.search.checks import check_chosen_path, check_perplexities
from cobeam.reasoning.search.paths import Branching, Path, Tree, select
from cobeam.reasoning.search.proposing import write_after
from cobeam.reasoning.search.verifiers import by_consensus
from cobeam.reasoning.settings import Settings
from cobeam.reasoning.steps import Passage, cut_trace, solution_stops
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Round


class SweetSpanSettings(Settings):
    span_words: int = Field(4, ge=1, le=1000, description="Whole words in a span")
    max_span_tokens: int = Field(48, ge=1, description="Limit of one span")
    outlier_ratio: float = Field(
        10,
        ge=1,
        description="Above this max/min, a span's highest and lowest perplexity are dropped",
    )

    @property
    def shares_text(self) -> bool:
        return True

    def scorers_among(self, models: Sequence[str]) -> Sequence[str]:
        return models

    def most_tokens(self, models: int) -> int:
        """Bound the tokens, given that the winning span uses up one for each of its words."""
        rounds = -(-self.max_tokens // min(self.span_words, self.max_span_tokens))
        return rounds * models * min(self.max_span_tokens, self.max_tokens)

    def trimmed_mean(self, perplexities: list[float]) -> float:
        ordered = sorted(perplexities)
        disputed = len(ordered) > 2 and ordered[-1] > self.outlier_ratio * ordered[0]
        return fmean(ordered[1:-1] if disputed else ordered)


async def solve(task: Task, settings: SweetSpanSettings) -> Outcome:
    tree, path = Tree(task), Path()
    verify = by_consensus(task, task.models, settings.trimmed_mean)
    while not path.finished and path.tokens < settings.max_tokens:
        branching = Branching(path)
        replies = await gather(*(_write_span(task, settings, m, path) for m in task.models))
        for model, ((span, tokens),) in zip(task.models, replies, strict=True):
            branching.add(span, max(1, tokens), model.name)
        if not (spans := tree.extend(branching, await verify(branching))):
            return tree.conclude(path, ran_dry=not branching.out_of_room)
        (path,) = select(spans, 1)
        task.trail.append(Round(len(path.steps), (path.steps[-1].number,)))
        for model in task.models:
            model.retain([task.prompt_text + path.text])
    return tree.conclude(path)


async def _write_span(
    task: Task, settings: SweetSpanSettings, model: Model, path: Path
) -> list[tuple[Passage, int]]:
    prompt, most = task.prompt_of(model.name), settings.max_tokens - path.tokens
    stops, halt = solution_stops(prompt.question_marker), WholeWords(settings.span_words)
    sampling = Sampling(min(settings.max_span_tokens, most), stop=stops, halt=halt)
    cut = partial(cut_span, words=settings.span_words, prompt=prompt, before=path.text)
    return await write_after(task, model, path, [sampling], cut, most)


def cut_span(sample: Completion, words: int, prompt: Prompt, before: str) -> Passage:
    """Cut a span before a space, where every tokenizer can take over."""
    solution = cut_trace(sample, prompt, before)
    span = re.match(rf"(?:\s*+\S++){{{words}}}(?=\s)", solution.text)
    return Passage(span[0], finished=False) if span else solution


async def check_scores(audit: Audit, settings: SweetSpanSettings) -> None:
    await check_perplexities(audit, settings, settings.trimmed_mean)


_SUMMARY = "Models propose a few words at a time, and their mean perplexity picks"
METHOD = Method(
    "sweetspan",
    _SUMMARY,
    SweetSpanSettings,
    solve,
    ensemble=True,
    verify=(check_scores, check_chosen_path),
    continues_text=True,
)
