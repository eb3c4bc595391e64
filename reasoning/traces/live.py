"""Traces that a model writes as they are asked for."""

from array import array
from dataclasses import replace
from statistics import fmean

from cobeam.reasoning.halts import Halt
from cobeam.reasoning.models import Completion, Model, Sampling
from cobeam.reasoning.steps import cut_trace, solution_stops
from cobeam.reasoning.task import Task
from cobeam.reasoning.traces.source import TraceSource
from cobeam.reasoning.trail import Trace


class LiveTraces(TraceSource):
    """Draws from a model. Seeds depend on the index alone, so all methods see the same traces."""

    def __init__(self, task: Task, count: int, sampling: Sampling) -> None:
        super().__init__(count)
        self._task, self._model = task, task.models[0]
        self._sampling = replace(sampling, stop=solution_stops(task.prompt.question_marker))
        self._halted: dict[int, Completion] = {}

    def turn_to(self, writer: Model) -> None:
        self._model = writer

    def unpruned_length(self) -> int:
        """Estimate it, taking a trace that did not end to be as long as those that did."""
        traces = self.drawn.values()
        usual = fmean([trace.tokens for trace in traces if not trace.stopped] or [0])
        drawn = sum(max(t.tokens, usual) if t.stopped else t.tokens for t in traces)
        return round(drawn + usual * (self.count - len(traces)))

    async def _advance(self, indices: list[int], halt: Halt | None) -> list[Trace]:
        prompt = self._task.prompt_text
        resumed = {index: self._halted[index] for index in indices if index in self._halted}
        self._model.retain([prompt], [(), *(sample.token_ids for sample in resumed.values())])
        samplings = [
            replace(
                self._sampling,
                seed=self._task.seed("trace", index),
                halt=halt,
                resume=resumed.get(index),
                trace=index,
            )
            for index in indices
        ]
        samples = dict(zip(indices, await self._model.generate(prompt, samplings), strict=True))
        self._halted = {index: s for index, s in samples.items() if s.ending == "halt"}
        return [as_trace(self._task, self._model, *each) for each in samples.items()]


def as_trace(task: Task, model: Model, index: int, sample: Completion) -> Trace:
    return read_sample(task, model.name, index, sample)


def read_sample(task: Task, writer: str, index: int, sample: Completion) -> Trace:
    """Cut a sample to its solution, and extract the answer unless it has only halted."""
    solution = cut_trace(sample, task.prompt_of(writer))
    stopped = sample.ending == "halt" and not solution.finished
    answer = None if stopped else task.answer_in(solution.text, not solution.finished, writer)
    return Trace(
        index,
        writer,
        solution.text,
        sample.tokens,
        solution.finished,
        answer,
        stopped,
        sample.confidences,
        array("i", sample.token_ids),
        sample.origin,
    )
