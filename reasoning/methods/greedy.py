"""One trace that always takes the most probable token."""

from cobeam.reasoning.settings import Settings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces import draw_traces


async def solve(task: Task, settings: Settings) -> Outcome:
    (trace,) = await draw_traces(task, [0], settings.max_tokens, temperature=0, top_p=1)
    return Outcome(trace.text, trace.answer, truncated=not trace.finished)
