"""Has the models write next steps."""

from asyncio import gather
from collections.abc import Mapping, Sequence

from cobeam.reasoning.models import Model, Sampling
from cobeam.reasoning.search.paths import Branching, Path
from cobeam.reasoning.settings import StepSettings
from cobeam.reasoning.steps import cut_step, step_stops
from cobeam.reasoning.task import Task


async def propose(
    task: Task, settings: StepSettings, turn: int, paths: Sequence[Path], quotas: Mapping[str, int]
) -> list[Branching]:
    """Have each model fill its quota after each path, and merge the duplicates."""
    marker = task.prompt.question_marker

    def samplings(slot: int, model: Model) -> list[Sampling]:
        return [
            Sampling(
                min(settings.max_step_tokens, settings.max_tokens - paths[slot].tokens),
                settings.temperature,
                settings.top_p,
                task.seed(turn, slot, task.models.index(model), index),
                step_stops(marker),
            )
            for index in range(quotas[model.name])
        ]

    calls = [(slot, m) for slot in range(len(paths)) for m in task.models if quotas.get(m.name)]
    replies = await gather(
        *(m.generate(task.prompt_text + paths[slot].text, samplings(slot, m)) for slot, m in calls)
    )

    branchings = {path.text: Branching(path) for path in paths}  # Round 1's roots become one.
    for (slot, model), samples in zip(calls, replies, strict=True):
        before = paths[slot].text
        for sample in samples:
            step = cut_step(sample, marker, task.prompt.reply_opening + before)
            branchings[before].add(step, sample.tokens, model.name)
    return list(branchings.values())
