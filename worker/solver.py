"""Runs a method on one problem with the loaded models, and grades its answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.models import PairJudge
from cobeam.reasoning.prompt import Prompt
from cobeam.reasoning.pruning.causal_judge import CausalJudge
from cobeam.reasoning.pruning.settings import PruneSettings
from cobeam.reasoning.recording import Recording
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Trace
from cobeam.storage.results import Solution
from cobeam.storage.runs import Problem, RunRecord
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.network import Network
from cobeam.worker.grader import Grader
from cobeam.worker.judge.classifier import Classifier, ClassifierJudge


class Solver:
    def __init__(self, loaded: Sequence[Network | Classifier], cache_bytes: int | None) -> None:
        self.loaded = {model.name: model for model in loaded}
        self.engine = Engine([model for model in loaded if isinstance(model, Network)], cache_bytes)
        self.grader = Grader()

    async def solve(
        self, run: RunRecord, problem: Problem, recording: Recording | None
    ) -> Solution:
        method = find_method(run.method)
        settings = method.settings.model_validate(run.settings)
        prompt = Prompt(run.template, chat=run.settings.get("chat", False))
        costs: list[Cost] = []
        with (
            self.engine.lend(run.generators, prompt.preamble) as models,
            self.lend_judge(run, costs) as judge,
        ):
            equivalent = self.grader.lenient(problem.kind)
            task = Task(
                problem.problem_id,
                problem.question,
                prompt,
                models,
                equivalent,
                run.seed,
                problem.kind,
                problem.choices,
                judge,
                recording,
            )
            outcome = await method.solve(task, settings)
        costs += [model.cost() for model in models]
        cost = sum([*costs, *(event for event in task.trail if isinstance(event, Cost))], Cost())
        if traces := [event for event in task.trail if isinstance(event, Trace)]:
            # Replayed traces count as if written now, and probes count as the judge's.
            cost = replace(cost, generated_tokens=sum(trace.tokens for trace in traces))
        verdict = await self.grader.grade(outcome.answer, problem.gold, problem.kind)
        return Solution(outcome, verdict, cost, task.trail)

    @contextmanager
    def lend_judge(self, run: RunRecord, costs: list[Cost]) -> Iterator[PairJudge | None]:
        """The run's pairwise judge, if it has one. What it cost is then added to `costs`."""
        name = next((member.name for member in run.members if member.role == "judge"), None)
        if name is None:
            yield None
        elif isinstance(classifier := self.loaded[name], Classifier):
            yield (judge := ClassifierJudge(classifier))
            costs.append(judge.cost)
        else:
            assert run.judge_template
            settings = PruneSettings.model_validate(run.settings)
            with self.engine.lend([name], run.judge_template.partition("{")[0]) as (model,):
                labels = (settings.same_label, settings.different_label)
                yield CausalJudge(model, run.judge_template, *labels)
            costs.append(model.cost())

    def close(self) -> None:
        self.engine.close()
        self.grader.close()
