"""Opens a problem's traces for a method, and writes them to the trail when it is done."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.settings import VotingSettings
from cobeam.reasoning.task import Task
from cobeam.reasoning.traces.live import LiveTraces
from cobeam.reasoning.traces.recorded import RecordedTraces
from cobeam.reasoning.traces.source import TraceSource
from cobeam.reasoning.trail import FinalAnswer
from cobeam.reasoning.voting import group_answers


@asynccontextmanager
async def open_traces(
    task: Task, settings: VotingSettings, confidence_top_k: int = 0
) -> AsyncIterator[TraceSource]:
    source: TraceSource
    if task.recording:
        source = RecordedTraces(task, task.recording, settings.traces, settings.max_tokens)
    else:
        sampling = Sampling(
            settings.max_tokens,
            settings.temperature,
            settings.top_p,
            confidence_top_k=confidence_top_k,
        )
        source = LiveTraces(task, settings.traces, sampling)
    yield source
    task.trail.extend(source.drawn.values())
    await _record_final_answers(task, source)
    # Replayed traces count as if they were written now.
    replayed = sum(trace.tokens for trace in source.drawn.values()) if task.recording else 0
    task.trail.append(Cost(generated_tokens=replayed, unpruned_tokens=source.unpruned_length()))


async def _record_final_answers(task: Task, source: TraceSource) -> None:
    wholes = [whole for index in source.drawn if (whole := source.complete(index))]
    groups = await group_answers([whole.answer for whole in wholes], task.equivalent)
    for whole, group in zip(wholes, groups, strict=True):
        task.trail.append(FinalAnswer(whole.index, whole.answer, group))
