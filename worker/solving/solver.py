"""Runs a method on one problem with the loaded models, and grades its answer."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.traces.source import Recording
from cobeam.reasoning.trail import Event, FinalAnswer, Mark, OwnAnswer, Trace, Vote
from cobeam.reasoning.voting import usual_outcome
from cobeam.scheduler.models.servers import Endpoint, Served, Server
from cobeam.storage import tables
from cobeam.storage.problems import Problem
from cobeam.storage.results import Solution, as_in_views
from cobeam.storage.runs import RunRecord
from cobeam.worker.backend import Backend
from cobeam.worker.grading.grader import Grader
from cobeam.worker.grading.marking import Marker, Rival, find_rivals
from cobeam.worker.models.cache import Loaded
from cobeam.worker.models.remote import RemoteModel
from cobeam.worker.solving.attempt import Attempt, Resources
from cobeam.worker.solving.recordings import count_replayed

if TYPE_CHECKING:
    from cobeam.worker.engine.engine import Engine

_LEAST_IN_FLIGHT = 16


class Solver:
    def __init__(
        self, loaded: Sequence[Loaded], cache_gb: float | None, verified: Collection[str] = ()
    ) -> None:
        self.loaded = {model.name: model for model in loaded}
        self.servers = [model for model in loaded if isinstance(model, Server)]
        self.endpoints = [model for model in loaded if isinstance(model, Endpoint)]
        self.grader = Grader()
        self.engine: Engine | None = None
        if not all(isinstance(model, Served) for model in loaded):
            from cobeam.worker.engine import engine, loaded_model  # Only now is torch needed.

            local = [model for model in loaded if isinstance(model, loaded_model.LoadedModel)]
            self.engine = engine.Engine(local, int(cache_gb * 1e9) if cache_gb else None, verified)

    @property
    def problems_in_flight(self) -> int:
        """How many problems to batch, unless the user says."""
        return max(_LEAST_IN_FLIGHT, self.engine.problems_in_flight if self.engine else 0)

    async def solve(
        self, run: RunRecord, problem: Problem, recording: Recording | None, resources: Resources
    ) -> Solution:
        method = find_method(run.method)
        resources.progress.has_rounds = run.typed_settings.shares_text
        async with self.attempt(run, problem, resources) as attempt:
            models = list(map(attempt.writer, run.generators))
            for model in attempt.metered:
                await model.check_room(problem.problem_id)
            task = Task(
                problem.problem_id,
                problem.question,
                attempt.prompt,
                models,
                self.grader.lenient(problem.kind),
                run.seed,
                problem.kind,
                problem.choices,
                attempt.roles(),
                recording,
                run.templates,
                resources.progress.trail,
                prompts=attempt.prompts,
                message_prompts=attempt.message_prompts,
            )
            outcome = await method.solve(task, method.settings.model_validate(run.settings))
            traces = [event for event in task.trail if isinstance(event, Trace)]
            if recording:
                asked = attempt.metered[0].take_sequences() if models else []
                task.trail.append(Cost(distinct_tokens=await count_replayed(task, traces, asked)))
            cost = sum((e for e in task.trail if isinstance(e, Cost)), await attempt.cost())
        # Weights can change with no request failing, as when a trainer pushes them.
        await self.check_servers(run)
        if not await _is_usual(task, outcome):
            task.trail.append(OwnAnswer(outcome.answer))
        marker = Marker(self.grader, problem, run)

        def rivals() -> list[Rival]:
            rows = as_in_views(task.trail)
            return find_rivals(task, rows[tables.Trace], rows[tables.Candidate])

        grade = await marker.grade(task, outcome, rivals, partial(self.ask_grader, run, resources))
        events = [*task.trail, *attempt.remarks, *await _mark_traces(marker, task.trail)]
        return Solution(outcome, grade, cost, events, attempt.budget.limit_reached)

    def attempt(self, run: RunRecord, problem: Problem, resources: Resources) -> Attempt:
        return Attempt(run, problem, resources, self._backend, self.loaded)

    async def ask_grader(self, run: RunRecord, resources: Resources, request: str) -> str:
        """Get the grader's reply, which is outside the problem's limits and costs."""
        unlimited = {**run.settings, "problem_tokens": None, "problem_seconds": None}
        asked = replace(run, settings=unlimited), Problem("", request, None, "text")
        async with self.attempt(*asked, resources) as attempt:
            return await attempt.ask_grader()

    async def ping_endpoints(self) -> None:
        """Have each endpoint answer the least of questions."""
        for each in self.endpoints:
            asking = each.reply([("user", "Hello")], Sampling(16), {})
            await asyncio.wrap_future(each.http.submit(asking))

    async def check_servers(self, run: RunRecord) -> None:
        """Make sure that they hold the weights that the run began with."""
        known = {member.name: member.identity for member in run.members}
        for server in self.servers:
            check = server.check(known.get(server.name) or server.identity)
            await asyncio.wrap_future(server.http.submit(check))

    def placements(self) -> list[dict[str, str]]:
        """Say how each model is being run."""
        return [{"model": name, **_placement(model)} for name, model in self.loaded.items()]

    def close(self) -> None:
        if self.engine:
            self.engine.close()
        self.grader.close()

    def _backend(self, name: str, prompt: Prompt) -> Backend:
        if isinstance(server := self.loaded[name], Server):
            return RemoteModel(server, chat=prompt.chat)
        assert self.engine
        return self.engine.backend(name, prompt.preamble, chat=prompt.chat)


async def _mark_traces(marker: Marker, trail: Sequence[Event]) -> list[Mark]:
    """Grade every trace whose end is known, for pass@k."""
    answers = {e.index: e.answer for e in trail if isinstance(e, Trace) and not e.stopped}
    answers |= {e.index: e.answer for e in trail if isinstance(e, FinalAnswer)}
    marks = {index: await marker.mark(answer) for index, answer in answers.items()}
    return [Mark(index, correct) for index, correct in marks.items() if correct is not None]


async def _is_usual(task: Task, outcome: Outcome) -> bool:
    """Say whether `verify` and `regrade` would arrive at this outcome from the trail."""
    traces = {event.index: event for event in task.trail if isinstance(event, Trace)}
    weights = {e.index: e.weight for e in task.trail if isinstance(e, Vote) and e.index in traces}
    ballots = [traces[index] for index in sorted(weights)], [weights[n] for n in sorted(weights)]
    return outcome == await usual_outcome(task, outcome.output, outcome.truncated, *ballots)


def _placement(loaded: Loaded) -> dict[str, str]:
    if isinstance(loaded, Served):
        return {"device": "server", "dtype": "unknown", "engine_path": "server"}
    from cobeam.worker.engine.devices import devices_of
    from cobeam.worker.engine.loaded_model import LoadedModel

    devices = sorted(map(str, devices_of(loaded.model)))
    dtype = str(loaded.model.dtype).removeprefix("torch.")
    placement = {"device": ",".join(devices), "dtype": dtype, "engine_path": loaded.path}
    if isinstance(loaded, LoadedModel):
        placement |= {"dtype": loaded.dtype, "engine_reason": loaded.engine_path.reason}
    return placement
