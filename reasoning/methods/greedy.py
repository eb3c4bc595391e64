"""One trace that always takes the most probable token."""

from cobeam.reasoning.method import Method
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.settings import TraceSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.live import LiveTraces


async def solve(task: Task, settings: TraceSettings) -> Outcome:
    (trace,) = await LiveTraces(task, 1, Sampling(settings.max_tokens)).draw([0])
    task.trail.append(trace)
    return Outcome.of(trace)


_SUMMARY = "One trace of the most probable tokens"
METHOD = Method("greedy", _SUMMARY, TraceSettings, solve, fair_sample=True, rates_model=True)
