"""Has the models write next steps."""

from asyncio import gather
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from cobeam.reasoning.chat_marks import closes_reasoning
from cobeam.reasoning.models import Completion, Model, Sampling
from cobeam.reasoning.search.boundaries import Boundary
from cobeam.reasoning.search.paths import Branching, Path
from cobeam.reasoning.settings import StepSettings
from cobeam.reasoning.steps import Passage, cut_step, cut_trace, solution_stops, step_stops
from cobeam.reasoning.task import Task

_REPLY_TOKENS = 2048


async def propose(
    task: Task, settings: StepSettings, turn: int, paths: Sequence[Path], quotas: Mapping[str, int]
) -> list[Branching]:
    """Have each model fill its quota after each path, and merge the duplicates."""

    async def steps(slot: int, model: Model) -> list[tuple[Passage, int]]:
        prompt, path = task.prompt_of(model.name), paths[slot]
        marker, most = prompt.question_marker, settings.max_tokens - path.tokens
        sampling = Sampling(
            min(settings.max_step_tokens, most), settings.temperature, settings.top_p
        )
        boundary = Boundary(settings.step_boundary, path.text)
        is_plain = boundary.kind == "step" and not (prompt.chat or task.mixes_chats)

        def cut(sample: Completion) -> Passage:
            if is_plain:
                return cut_step(sample, marker, prompt.reply_opening + path.text)
            return boundary.cut(cut_trace(sample, prompt, path.text))

        if is_plain:
            sampling = replace(sampling, stop=step_stops(marker))
        else:
            stops = (*boundary.stops, *solution_stops(marker))
            sampling = replace(sampling, stop=stops, has_ended=boundary.is_in)
        place = turn, slot, task.models.index(model)
        samplings = [
            replace(sampling, seed=task.seed(*place, n)) for n in range(quotas[model.name])
        ]
        return await write_after(task, model, path, samplings, cut, most)

    calls = [(slot, m) for slot in range(len(paths)) for m in task.models if quotas.get(m.name)]
    replies = await gather(*(steps(*call) for call in calls))
    branchings = {path.text: Branching(path) for path in paths}  # Round 1's roots become one.
    for (slot, model), written in zip(calls, replies, strict=True):
        for step, tokens in written:
            branchings[paths[slot].text].add(step, tokens, model.name)
    return list(branchings.values())


async def write_after(
    task: Task,
    model: Model,
    path: Path,
    samplings: Sequence[Sampling],
    cut: Callable[[Completion], Passage],
    most_tokens: int,
) -> list[tuple[Passage, int]]:
    """Sample after a path, and give each sample's part that counts, and its tokens.

    Text that several chat models share has no marks. So a model that ends its thinking could not
    see next time that it had, and writes its whole reply at once.
    """
    prefix, marks = task.prompt_text + path.text, task.prompt_of(model.name).marks

    async def without_marks(sampling: Sampling, sample: Completion) -> tuple[Passage, int]:
        replies = closes_reasoning(sample.text, marks)
        if replies and sample.ending != "eos":
            limit = min(sample.tokens + _REPLY_TOKENS, most_tokens)
            rest = replace(sampling, max_tokens=limit, stop=(), halt=None, has_ended=None)
            (sample,) = await model.generate(prefix, [replace(rest, resume=sample)])
        text, has_left = await task.without_marks(sample.text)
        sample = replace(sample, text=text, ending="eos" if has_left else sample.ending)
        if replies:
            finished = sample.ending == "eos"
            return Passage(text.rstrip(), finished, cut_short=not finished), sample.tokens
        return cut(sample), sample.tokens - (sample.ending == "halt")

    samples = await model.generate(prefix, samplings)
    if task.mixes_chats and len(task.models) > 1:
        return await gather(*map(without_marks, samplings, samples))
    # The token that showed a halt to be due is not part of the text.
    return [(cut(sample), sample.tokens - (sample.ending == "halt")) for sample in samples]
