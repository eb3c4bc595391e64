"""Draws whole solutions from one model."""

from collections.abc import Iterable

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.steps import cut_solution, solution_stops
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Trace


async def draw_traces(
    task: Task, indices: Iterable[int], max_tokens: int, temperature: float, top_p: float
) -> list[Trace]:
    """Draw the traces with these indices and record them in the trail."""
    model, marker = task.models[0], task.prompt.question_marker
    samplings = {
        index: Sampling(
            max_tokens, temperature, top_p, task.seed(model.name, index), solution_stops(marker)
        )
        for index in indices
    }
    samples = await model.generate(task.prompt_text, list(samplings.values()))
    traces = []
    for index, sample in zip(samplings, samples, strict=True):
        solution = cut_solution(sample, marker)
        answer = extract_answer(solution.text, truncated=not solution.finished)
        traces.append(
            Trace(index, model.name, solution.text, sample.tokens, solution.finished, answer)
        )
    task.trail.extend(traces)
    return traces
