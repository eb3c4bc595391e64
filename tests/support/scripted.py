"""Models that say what a test tells them to."""

import asyncio
import math
from dataclasses import replace

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.answers.numbers import same_number
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.models import Completion, Likelihood
from cobeam.reasoning.prompts import Prompt, load_template
from cobeam.reasoning.task import Roles, Task
from cobeam.reasoning.traces.source import Recording, split_words
from cobeam.reasoning.trail import Trace

PROMPT = Prompt("Question: {question}\nAnswer:\n")
QUESTION = "How many legs do two cats have?"


class ScriptedModel:
    """`says` maps the solution so far to the samples that follow it, which repeat in a cycle."""

    def __init__(self, name, says, perplexities=None):
        self.name, self.says, self.perplexities = name, says, perplexities or {}
        self.samplings, self.scored, self.retained = [], [], []
        self._drawn = {}

    async def generate(self, prefix, samplings):
        self.samplings += samplings
        solution = prefix.removeprefix(PROMPT.render(QUESTION))
        return [self._next(solution) for _ in samplings]

    def _next(self, solution):
        self._drawn[solution] = turn = self._drawn.get(solution, -1) + 1
        said = self.says[solution][turn % len(self.says[solution])]
        if isinstance(said, Completion):
            return said
        return Completion(said, len(said.split()), "stop" if said.endswith("\nStep") else "eos")

    async def score(self, prefix, texts):
        self.scored += texts
        return [self._likelihood(text) for text in texts]

    def _likelihood(self, text):
        perplexity, tokens = self.perplexities.get(text, 2), len(text.split())
        return perplexity and Likelihood(tokens, -tokens * math.log(perplexity))

    def retain(self, prefixes, token_ids=((),)):
        self.retained.append([prefix.removeprefix(PROMPT.render(QUESTION)) for prefix in prefixes])


async def equivalent(first, second):
    return same_number(first, second)


def solve(method_name, models=(), seed=0, recording=None, pair_judge=None, cast=None, **settings):
    """The outcome and the trail."""
    method = find_method(method_name)
    resolved, cast = method.resolve(settings, {}), cast or Roles(judge=pair_judge)
    templates = {k: load_template(getattr(resolved, k), ()) for k in resolved.templates}
    prompt = replace(PROMPT, chat=resolved.chat)
    task = Task(
        "p", QUESTION, prompt, models, equivalent, seed, "number", (), cast, recording, templates
    )
    return asyncio.run(method.solve(task, resolved)), task.trail


def events(trail, kind):
    return [event for event in trail if isinstance(event, kind)]


def recorded(*texts, confidences=None):
    """A recording of these traces, measured in words."""
    traces = [
        Trace(
            index,
            "m",
            text,
            len(text.split()),
            True,
            extract_answer(text),
            confidences=confidences[index] if confidences else (),
        )
        for index, text in enumerate(texts)
    ]
    return Recording(traces, split_words)


def replay(method_name, recording, **settings):
    return solve(method_name, recording=recording, **{"traces": len(recording.traces)} | settings)


def total_cost(trail):
    return sum(events(trail, Cost), Cost())
