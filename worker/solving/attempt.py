"""Everything that one attempt at one problem borrows, and what that cost."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.formats import ModelSettings
from cobeam.reasoning.grading import GRADER_CHAT
from cobeam.reasoning.judge import CausalJudge, JudgeSettings, VerdictJudge, ask_briefly
from cobeam.reasoning.models import Model, PairJudge, RewardModel
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt
from cobeam.reasoning.rewards import TaggedRewards
from cobeam.reasoning.settings import Role
from cobeam.reasoning.task import Roles
from cobeam.reasoning.trail import EndpointRemark, Trace
from cobeam.reasoning.verifier import VERIFIER, Probe, Verifier
from cobeam.scheduler.models.servers import Endpoint, is_served
from cobeam.scheduler.models.servers.address import parse_address
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import MESSAGE
from cobeam.storage.runs import JUDGE_FORMAT, RunRecord
from cobeam.worker.backend import Backend
from cobeam.worker.models.specialists.roles import (
    ClassifierJudge,
    PairwiseRewards,
    Seq2SeqFuser,
    Specialist,
)
from cobeam.worker.solving.budget import RunBudget, TokenBudget
from cobeam.worker.solving.endpoint_model import EndpointModel
from cobeam.worker.solving.journal import Journal, content_key
from cobeam.worker.solving.metered_model import MeteredModel
from cobeam.worker.solving.own_format import OwnFormat
from cobeam.worker.solving.progress import AttemptProgress
from cobeam.worker.solving.reuse import FindSamples, TraceReuse

T = TypeVar("T")
S = TypeVar("S", bound=Specialist)

_BARE_PROMPT = Prompt(PLACEHOLDER)
_GRADER_TOKENS = 64
_SECONDS_FOR_PAID_REPLIES = 5  # When a worker is told to stop.


@dataclass(frozen=True)
class Resources:
    """What an attempt gets from its job."""

    journal: Journal = field(default_factory=Journal)
    own_prompts: Mapping[str, Prompt] = field(default_factory=dict)  # If it came as a chat.
    run_budget: RunBudget | None = None
    find_samples: FindSamples | None = None
    progress: AttemptProgress = field(default_factory=AttemptProgress)


class Attempt:
    """Lends a problem its models. As a context, it gives back what they hold."""

    def __init__(
        self,
        run: RunRecord,
        problem: Problem,
        resources: Resources,
        open_backend: Callable[[str, Prompt], Backend],
        loaded: Mapping[str, Any],
    ) -> None:
        limits = run.settings["problem_tokens"], run.settings["problem_seconds"]
        self.budget = TokenBudget(*limits, resources.run_budget)
        self.prompts = {**run.prompts.get(problem.kind, {}), **resources.own_prompts}
        self.prompt = self.prompts.get(run.writer.name if run.writer else "") or run.prompt(
            problem.kind
        )
        self.message_prompts = run.prompts.get(MESSAGE, {})
        self.metered: list[MeteredModel] = []
        self._run, self._problem, self._resources = run, problem, resources
        self._journal = resources.journal
        self._open_backend, self._loaded = open_backend, loaded
        self._revisions = run.ensemble.revisions
        self._endpoints: list[EndpointModel] = []
        self._writers: dict[str, Model] = {}
        self._other_cost = Cost()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _: object) -> None:
        """Free the problem's text, so that only preambles stay cached, and await paid replies."""
        for model in self.metered:
            model.retain([])
        seconds = _SECONDS_FOR_PAID_REPLIES if isinstance(error, asyncio.CancelledError) else None
        await asyncio.gather(*(model.leave(seconds) for model in self._endpoints))

    @property
    def remarks(self) -> list[EndpointRemark]:
        return [remark for model in self._endpoints for remark in model.remarks]

    def writer(self, name: str) -> Model:
        """Lend a model that writes. A generator with another role keeps its one cache and count."""
        if name not in self._writers:
            generators, settings = self._run.generators, self._run.typed_settings
            own = settings.of_model(generators.index(name) + 1 if name in generators else None)
            prompt = self.prompts.get(name) or self.message_prompts.get(name) or _BARE_PROMPT
            model = self._model(name, prompt, own)
            temperature = self._run.settings.get("temperature")
            about = self._problem.question, self.prompt, self.prompts.get(name, self.prompt)
            self._writers[name] = OwnFormat(model, *about, own, temperature)
        return self._writers[name]

    def roles(self) -> Roles:
        def model_for(role: Role, build: Callable[[str], T]) -> T | None:
            return None if (name := self._run.model_for(role)) is None else build(name)

        return Roles(
            judge=model_for("judge", self._judge),
            reward_model=model_for("reward_model", self._reward_model),
            ranker=model_for("ranker", self._reward_model),
            fuser=model_for("fuser", partial(self._specialist, Seq2SeqFuser)),
            critic=model_for("critic", self.writer),
            aggregator=model_for("aggregator", self.writer),
            verifier=model_for("verifier", self._verifier),
        )

    async def read_states(self, name: str, traces: Sequence[Trace]) -> list[Any]:
        """Sum up the hidden states of a local writer's traces."""
        self.writer(name)
        return await next(each for each in self.metered if each.name == name).read_states(traces)

    async def ask_grader(self) -> str:
        """Put the problem's question to the run's grader, and give its reply."""
        chat = self._run.templates.get(GRADER_CHAT)
        prompt = Prompt(chat, chat=True) if chat else Prompt(f"{PLACEHOLDER}\n")
        model = self._model(str(self._run.model_for("grader")), prompt)
        reply = await ask_briefly(model, prompt, self._problem.question, _GRADER_TOKENS)
        return reply.text.strip()

    async def cost(self) -> Cost:
        recalled = Cost(replayed_calls=self._journal.recalled_calls)
        models: list[MeteredModel | EndpointModel] = [*self.metered, *self._endpoints]
        return sum([await model.cost() for model in models], self._other_cost + recalled)

    def _model(self, name: str, prompt: Prompt, settings: ModelSettings | None = None) -> Model:
        """Lend a model for one use. Only a judge or a reward model has no `settings`."""
        question, terms = self._problem.question, (self._journal, self.budget)
        reuse = self._reuse(name, settings)
        if isinstance(endpoint := self._loaded[name], Endpoint):
            self._endpoints.append(
                EndpointModel(endpoint, *terms, prompt, question, settings, reuse)
            )
            return self._endpoints[-1]
        backend, revision = self._open_backend(name, prompt), self._revisions[name]
        texts = self._problem.texts
        self.metered.append(
            MeteredModel(backend, prompt.preamble, *terms, revision, question, prompt, texts, reuse)
        )
        return self.metered[-1]

    def _reuse(self, name: str, settings: ModelSettings | None) -> TraceReuse:
        """Identify a model's weights. A server's are known only by the user's label for them."""
        weights: object = None
        if not (served := is_served(name)):
            weights = self._revisions[name], self._run.ensemble.dtype_of(name)
        elif settings and settings.revision:
            address = parse_address(name)
            weights = address.dialect, address.model, self._revisions[name]
        find = self._resources.find_samples if self._run.typed_settings.reuses_traces else None
        needs_confidences = self._run.insists_on_confidences(served=served)
        return TraceReuse(
            weights, find, served, needs_confidences, self._resources.progress.lengths
        )

    def _verifier(self, name: str) -> Verifier:
        probe = Probe.of_text(self._run.templates[VERIFIER])
        return Verifier(probe, partial(self.read_states, name))

    def _judge(self, name: str) -> PairJudge:
        if (template := self._run.templates.get("judge_template")) is None:
            return self._specialist(ClassifierJudge, name)
        chat = self._run.templates.get(JUDGE_FORMAT) == "chat"
        model = self._model(name, Prompt(template.partition("{")[0] + PLACEHOLDER, chat))
        judge = VerdictJudge if isinstance(model, EndpointModel) else CausalJudge
        return judge(model, template, JudgeSettings.model_validate(self._run.settings))

    def _reward_model(self, name: str) -> RewardModel:
        if (opening := self._run.templates.get("reward_opening")) is None:
            return self._specialist(PairwiseRewards, name)
        model = self._model(name, Prompt(opening))
        return TaggedRewards(model, opening, self._run.templates["reward_step"])

    def _specialist(self, role: type[S], name: str) -> S:
        return role(name, partial(self._ask, name), self._count)

    def _count(self, cost: Cost) -> None:
        self._other_cost += cost

    async def _ask(self, name: str, questions: Sequence[Any]) -> list[list[Any]]:
        """Put questions to a model outside the engine. Each answer has its tokens second."""

        async def compute() -> list[list[Any]]:
            answers, spent = await asyncio.to_thread(self._loaded[name].answer, questions)
            self._count(spent)
            return list(answers)

        key = content_key(name, self._revisions[name], list(questions))
        answers = await self._journal.remember(key, compute)
        # Such a model has no tree, so no two questions share a token.
        self._count(Cost(distinct_tokens=sum(answer[1] for answer in answers)))
        return answers
