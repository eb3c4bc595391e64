"""A method from outside the package, with an event, a check and an answer of its own."""

import json
from dataclasses import dataclass

import numpy as np

from cobeam.reasoning.methods import Method
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.settings import VotingSettings
from cobeam.reasoning.task import Outcome
from cobeam.reasoning.traces.live import as_trace
from cobeam.reasoning.trail import Score
from cobeam.reasoning.voting import vote


@dataclass
class Tossed:
    lengths: object
    remark: str
    odds: float = float("inf")


class Settings(VotingSettings):
    """It has keys that built-in methods have, and means other things by them."""

    beam_width: int = 3
    judge: str = "myself"
    remark: str = "heads"


async def solve(task, settings):
    samplings = [
        Sampling(settings.max_tokens, 1, seed=task.seed(n)) for n in range(settings.traces)
    ]
    samples = await task.models[0].generate(task.prompt_text, samplings)
    traces = [as_trace(task, task.models[0], n, sample) for n, sample in enumerate(samples[:2])]
    task.trail.extend([*traces, Score(99, 0.5)])
    task.trail.append(Tossed(np.array([sample.tokens for sample in samples]), settings.remark))
    await vote(task, traces)
    return Outcome("I would rather not say.", "2", truncated=False)


async def check_lengths(audit, settings):
    (row,) = [row for row in audit.stored.events if row.kind == "Tossed"]
    if len(json.loads(row.data)["lengths"]) != settings.traces:
        raise audit.fault("v_events", "a length is missing", row)


METHOD = Method("toy", "Votes, and then answers 2", Settings, solve, verify=[check_lengths])
