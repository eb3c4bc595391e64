"""Checks, when a model is loaded, that the token tree gives what plain forward passes give."""

import logging
from dataclasses import dataclass

import torch
from transformers import PreTrainedModel

from cobeam.reasoning.errors import first_line
from cobeam.worker.engine.architecture import tree_obstacle
from cobeam.worker.engine.faults import is_fatal
from cobeam.worker.engine.forward import Route, routes_for
from cobeam.worker.engine.requests import Account, Scoring
from cobeam.worker.engine.tree_runner import TreeRunner
from cobeam.worker.engine.vocabulary import Vocabulary

log = logging.getLogger(__name__)

# Root-mean-square error of the log-probabilities, as a share of their spread.
ROUNDING = {torch.float32: 1e-3, torch.float16: 2e-2, torch.bfloat16: 1e-1}

_TRUNK = "A crate holds 12 pears and"
_BRANCHES = (" 7 plums, so 19 in all.", " 7 figs are sold.", " weighs 3 kg when full.")
_STEP_TOKENS = 16  # Few enough that later passes must read what earlier ones cached.


@dataclass(frozen=True)
class Fitness:
    """Either how the token tree serves a model, or why the model needs the plain path."""

    route: Route = Route.TILES
    bytes_per_token: int = 0
    obstacle: str | None = None


@torch.inference_mode()
def assess(model: PreTrainedModel, vocabulary: Vocabulary) -> Fitness:
    """The fastest route that passes the check."""
    if obstacle := tree_obstacle(model):
        return Fitness(obstacle=obstacle)
    sequences = [vocabulary.encode(_TRUNK + branch) for branch in _BRANCHES]
    model.set_attn_implementation("eager")
    expected = torch.cat([plain_log_probs(model, each, len(each) - 1) for each in sequences])

    *faster, last = routes_for(model)
    for route in faster:
        fitness = _try_route(model, route, sequences, expected)
        if not fitness.obstacle:
            return fitness
        log.warning("%s does without %s: %s", model.name_or_path, route, fitness.obstacle)
    return _try_route(model, last, sequences, expected)


def deviation(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found - expected).square().mean().sqrt() / expected.std())


def _try_route(
    model: PreTrainedModel, route: Route, sequences: list[list[int]], expected: torch.Tensor
) -> Fitness:
    requests = [Scoring(Account(), tokens, start=1) for tokens in sequences]
    try:
        runner = TreeRunner(model, route, capacity=512, step_tokens=_STEP_TOKENS)
        runner.add(requests)
        while runner.backlog:
            runner.step()
        for request in requests:
            request.done.result()
    except Exception as error:
        if is_fatal(error):
            raise
        return Fitness(obstacle=f"it failed on the token tree: {first_line(error)}")

    found = torch.tensor([value for request in requests for value in request.log_probs])
    gap = deviation(found, expected)
    if not gap <= ROUNDING[model.dtype] or not runner.pool.bytes_per_token:
        return Fitness(obstacle=f"the token tree differs from plain passes by {gap:.2g}")
    return Fitness(route, runner.pool.bytes_per_token)


@torch.inference_mode()
def plain_log_probs(model: PreTrainedModel, tokens: list[int], length: int) -> torch.Tensor:
    """Of the last `length` tokens, by one forward pass without a cache."""
    input_ids = torch.tensor([tokens], device=model.device)
    output = model(input_ids=input_ids, use_cache=False, logits_to_keep=length + 1)
    logits: torch.Tensor = output.logits[0, :-1]
    return logits.float().log_softmax(-1).gather(1, input_ids[0, -length:, None])[:, 0].cpu()
