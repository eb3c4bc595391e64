"""PANEL: each candidate step gets a written critique, and the critic then picks one (Li et al.)."""

import re
from asyncio import gather
from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import Field

from cobeam.reasoning.chat_marks import drop_thinking_marks
from cobeam.reasoning.formats import ModelName
from cobeam.reasoning.judge import ask_briefly
from cobeam.reasoning.method import Method
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.prompts import fill
from cobeam.reasoning.search.checks import check_chosen_path
from cobeam.reasoning.search.paths import Path, Rating, Tree, select
from cobeam.reasoning.search.proposing import propose
from cobeam.reasoning.settings import Role, StepSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Exchange, Round

_CHOICE_TOKENS = 12
_CHAT_TOKENS = 32  # In a chat, even a choice comes as a sentence.


class PanelSettings(StepSettings):
    templates: ClassVar[Mapping[str, Sequence[str]]] = {
        "critique_prompt": ("{question}", "{solution}", "{step}"),
        "choice_prompt": ("{question}", "{solution}", "{candidates}"),
    }

    candidates_per_round: int = Field(5, ge=1, le=64, description="Steps sampled each round")
    critic: ModelName = Field(
        "", description="Writes the critiques and picks; by default the model"
    )
    max_critique_tokens: int = Field(96, ge=1, description="Limit of one critique")
    critique_prompt: str = Field(
        "panel-critique", description="A file with {question}, {solution} and {step}"
    )
    choice_prompt: str = Field(
        "panel-choice", description="A file with {question}, {solution} and {candidates}"
    )

    @property
    def roles(self) -> Mapping[Role, str]:
        return {"critic": self.critic} if self.critic else {}

    def most_tokens(self, models: int) -> int:
        critiques = self.candidates_per_round * self.max_critique_tokens + _CHOICE_TOKENS
        return self.candidates_per_round * self.most_solution_tokens + self.max_steps * critiques


async def solve(task: Task, settings: PanelSettings) -> Outcome:
    tree, path = Tree(task), Path()
    quota = {task.models[0].name: settings.candidates_per_round}
    for round_number in range(1, settings.max_steps + 1):
        if path.finished or path.tokens >= settings.max_tokens:
            break
        (branching,) = await propose(task, settings, round_number, [path], quota)
        if not (steps := list(branching.proposals)):
            return tree.conclude(path, ran_dry=not branching.out_of_room)
        picked = await pick(task, settings, path, steps) if len(steps) > 1 else 0
        scores = [float(place == picked) for place in range(len(steps))]
        ratings = [Rating(score, score) for score in scores]
        (path,) = select(tree.extend(branching, ratings), 1)
        task.trail.append(Round(round_number, (path.steps[-1].number,)))
    return tree.conclude(path)


async def pick(task: Task, settings: PanelSettings, path: Path, steps: Sequence[str]) -> int | None:
    """Have the critic review the steps and name one; None if it names none, and all tie."""
    critic, round_number = task.cast.critic or task.models[0], len(path.steps) + 1

    async def ask(template: str, max_tokens: int, **texts: str) -> str:
        solution = path.text.strip() or "(none yet)"
        request = fill(task.templates[template], question=task.question, solution=solution, **texts)
        if task.prompt.chat:
            request = drop_thinking_marks(request, task.thinking_marks)
        if chat := task.message_prompts.get(critic.name):
            said = await ask_briefly(critic, chat, request, max(max_tokens, _CHAT_TOKENS))
            return " ".join((await task.without_marks(said.text))[0].split())
        (reply,) = await critic.generate(request, [Sampling(max_tokens, stop=("\n",))])
        return reply.text.strip()

    steps = [step.strip() for step in steps]
    critiques = await gather(
        *(ask("critique_prompt", settings.max_critique_tokens, step=step) for step in steps)
    )
    reviewed = list(zip(steps, critiques, strict=True))
    listing = "\n".join(
        f"Candidate {number}: {step}\nCritique: {critique}"
        for number, (step, critique) in enumerate(reviewed, 1)
    )
    choice = await ask("choice_prompt", _CHOICE_TOKENS, candidates=listing)
    task.trail.extend(Exchange(round_number, "critique", critic.name, *each) for each in reviewed)
    task.trail.append(Exchange(round_number, "choice", critic.name, listing, choice))
    number = re.search(r"\d{1,9}", choice)
    return int(number[0]) - 1 if number and 1 <= int(number[0]) <= len(steps) else None


_SUMMARY = "Write a critique of each candidate step, then pick one"
METHOD = Method(
    "panel", _SUMMARY, PanelSettings, solve, verify=(check_chosen_path,), continues_text=True
)
