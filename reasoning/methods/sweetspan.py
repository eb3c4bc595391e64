"""SweetSpan: each model proposes a few words, and the lowest mean perplexity wins (Xu et al.)."""

import re
from asyncio import gather
from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.halts import WholeWords
from cobeam.reasoning.method import Method
from cobeam.reasoning.models import Completion, Sampling
from cobeam.reasoning.search.checks import check_chosen_path, check_perplexities
from cobeam.reasoning.search.paths import Branching, Path, Tree, select
from cobeam.reasoning.search.verifiers import by_consensus
from cobeam.reasoning.settings import Settings
from cobeam.reasoning.steps import Passage, cut_solution, solution_stops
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
    tree, path, marker = Tree(task), Path(), task.prompt.question_marker
    verify = by_consensus(task, task.models, settings.trimmed_mean)
    while not path.finished and path.tokens < settings.max_tokens:
        sampling = Sampling(
            min(settings.max_span_tokens, settings.max_tokens - path.tokens),
            stop=solution_stops(marker),
            halt=WholeWords(settings.span_words),
        )
        prefix, branching = task.prompt_text + path.text, Branching(path)
        replies = await gather(*(model.generate(prefix, [sampling]) for model in task.models))
        for model, (sample,) in zip(task.models, replies, strict=True):
            span = cut_span(
                sample, settings.span_words, marker, task.prompt.reply_opening + path.text
            )
            # The token that showed the last word to be whole is not part of the span.
            branching.add(span, max(1, sample.tokens - (sample.ending == "halt")), model.name)

        if not (spans := tree.extend(branching, await verify(branching))):
            return tree.conclude(path, ran_dry=not branching.out_of_room)
        (path,) = select(spans, 1)
        task.trail.append(Round(len(path.steps), (path.steps[-1].number,)))
        for model in task.models:
            model.retain([task.prompt_text + path.text])
    return tree.conclude(path)


def cut_span(sample: Completion, words: int, question_marker: str, before: str) -> Passage:
    """Cut a span before a space, where every tokenizer can take over."""
    solution = cut_solution(sample, question_marker, before)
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
)
