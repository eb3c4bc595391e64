"""The hidden states of stored traces, each with its mark. One forward pass gives them."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.voting import group_answers
from cobeam.scheduler.planning.replay import open_source
from cobeam.scheduler.planning.roles import check_local, question_key
from cobeam.storage.database import Database
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import load_prompts
from cobeam.storage.runs import Member
from cobeam.storage.traces import load_traces
from cobeam.worker.grading.marking import Marker
from cobeam.worker.grading.regrading import read_again
from cobeam.worker.models.cache import ModelCache
from cobeam.worker.solving.attempt import Resources
from cobeam.worker.solving.solver import Solver

_PROBLEMS_AT_ONCE = 8


@dataclass(frozen=True)
class MarkedStates:
    """One problem's traces that have an answer."""

    question: str  # Its key.
    states: NDArray[np.float32]  # [traces, 2 * width]
    right: NDArray[np.bool_]
    groups: Sequence[int | None]  # Equivalent answers share one.


class StoredStates:
    def __init__(self, database: Database, name: str) -> None:
        """Check that the run's states can be had, without loading its model."""
        self._database = database
        with database.read() as connection:
            self._source = open_source(connection, name)
        if not (writer := self._source.run.writer):
            raise InputError(f"run {name!r} was imported, and has no model whose states to read")
        check_local(writer)
        self.name, self.writer = name, writer

    def problems(self, wanted: Callable[[str], bool]) -> list[Problem]:
        """List the graded problems whose key is `wanted`."""
        graded = (problem for problem in self._source.dataset.problems if problem.golds)
        return [problem for problem in graded if wanted(question_key(problem.question))]

    def read(
        self,
        problems: Sequence[Problem],
        models: ModelCache,
        cache_gb: float | None,
        device: str | None,
        report: Callable[[], None],
    ) -> list[MarkedStates]:
        """Pass the problems' traces through their writer. `report` is told of each problem done."""
        members: list[Member] = [self.writer, replace(self.writer, role="verifier")]
        run, found = replace(self._source.run, members=members, device=device), []

        async def read_one(solver: Solver, problem: Problem) -> None:
            with self._database.read() as connection:
                stored = load_traces(connection, self._source.run_id, problem.problem_id)
                own = load_prompts(connection, self._source.run_id, [str(problem.variant)])
            traces = [t for each in stored if (t := read_again(each, problem, run)).answer]
            resources = Resources(own_prompts=own.get(str(problem.variant), {}))
            async with solver.attempt(run, problem, resources) as attempt:
                states = await attempt.read_states(self.writer.name, traces)
            if read := [
                (t.answer, s) for t, s in zip(traces, states, strict=True) if s is not None
            ]:
                answers, marker = (
                    [answer for answer, _ in read],
                    Marker(solver.grader, problem, run),
                )
                right = [await marker.by_rules(answer) == "correct" for answer in answers]
                groups = await group_answers(answers, solver.grader.lenient(problem.kind))
                key, rows = question_key(problem.question), np.stack([s for _, s in read])
                found.append(MarkedStates(key, rows, np.array(right), groups))
            report()

        async def read_all(solver: Solver) -> None:
            rest = iter(problems)

            async def work() -> None:
                for problem in rest:
                    await read_one(solver, problem)

            await asyncio.gather(*(work() for _ in range(_PROBLEMS_AT_ONCE)))

        with closing(Solver(models.load(run.ensemble), cache_gb, run.ensemble.verified)) as solver:
            asyncio.run(read_all(solver))
        return sorted(found, key=lambda each: each.question)
