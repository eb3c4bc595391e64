"""Checks, when a model is loaded, that the engine gives what plain forward passes give."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import cycle, islice, product

import torch
from transformers import PreTrainedModel

from cobeam.reasoning.errors import InputError, first_line
from cobeam.reasoning.models import Sampling
from cobeam.worker.engine.activations import Activations
from cobeam.worker.engine.architecture import narrowed, tree_obstacle
from cobeam.worker.engine.faults import is_fatal, is_out_of_memory
from cobeam.worker.engine.forward import AttentionBackend, attention_backends
from cobeam.worker.engine.linear import packable_layers, some_packed
from cobeam.worker.engine.plain_runner import PlainRunner
from cobeam.worker.engine.requests import Generation, Request, Runner, Scoring, Usage, work_off
from cobeam.worker.engine.tokenizer import Tokenizer
from cobeam.worker.engine.tree_runner import TreeRunner

log = logging.getLogger(__name__)

_TEXT = (
    "A crate holds 12 pears and 7 plums. Mia sells a third of the pears at 40 cents each, and "
    "trades two plums for five figs. How many fruits are left?\nStep 1: She sells 12 / 3 = 4 "
    "pears, which leaves 8.\nStep 2: The trade turns 7 plums into 5, and adds 5 figs.\nStep 3: "
    "Together that makes 8 + 5 + 5 = 18, whatever the price was. The final answer is 18."
)
_PATH_TOKENS = 104
_STEP_TOKENS = 64  # Few enough that later passes must read what earlier ones cached.
_WINDOW = 20  # In place of a model's own, which thousands of tokens would barely reach.
_ROPE_SWITCH = 80  # Likewise. Only the longest path is past it, and its first pass is not.
_CAPACITY = 256
_STATES = 4


@dataclass(frozen=True)
class EnginePath:
    """Either how the token tree serves a model, or why the model needs the plain path."""

    attention: AttentionBackend = AttentionBackend.TORCH
    packed: bool = False
    bytes_per_token: int = 0
    bytes_per_state: int = 0
    obstacle: str | None = None

    def __str__(self) -> str:
        return f"on the {'plain path' if self.obstacle else 'token tree'}: {self.reason}"

    @property
    def reason(self) -> str:
        states = f" and states of {self.bytes_per_state / 2**20:.3g} MiB" * bool(
            self.bytes_per_state
        )
        return self.obstacle or f"it passed the check with {self.attention}{states}"


@torch.inference_mode()
def choose_engine_path(model: PreTrainedModel, tokenizer: Tokenizer, context: int) -> EnginePath:
    """Find the fastest attention that passes the check, with packed weights if they pass too."""
    if obstacle := tree_obstacle(model):
        return EnginePath(obstacle=obstacle)
    paths = _branching_paths(tokenizer, min(_PATH_TOKENS, context))
    packings = (True, False) if packable_layers(model) else (False,)
    failures: dict[str, str] = {}
    own_attention = model.config._attn_implementation
    for attention, packed in product(attention_backends(model), packings):
        with narrowed(model, _WINDOW, _ROPE_SWITCH, context):
            engine_path = _try_backend(model, attention, packed, paths)
        model.set_attn_implementation(own_attention)
        if not engine_path.obstacle:
            for feature, cause in failures.items():
                log.warning("%s does without %s: %s", model.name_or_path, feature, cause)
            break
        failures["packed weights" if packed else attention] = engine_path.obstacle
    return engine_path


@torch.inference_mode()
def check_plain_path(model: PreTrainedModel, tokenizer: Tokenizer) -> None:
    """Refuse a model that cannot generate and score, as it would fail in every problem."""
    tokens, usage = tokenizer.encode(_TEXT)[:8], Usage()

    def stop_at_limit(request: Generation) -> None:
        if request.generated == request.sampling.max_tokens:
            request.ending = "length"

    # One sample leaves before the other, which makes the cache drop a row.
    samples = [
        Generation(usage, tokens[:], len(tokens), Sampling(length), (), stop_at_limit)
        for length in (1, 3)
    ]
    try:
        runner = PlainRunner(model, _CAPACITY, _STEP_TOKENS)
        _complete(runner, [*samples, Scoring(usage, tokens, start=1)])
        _check_cache_is_read(model, tokens)
    except (InputError, FloatingPointError):
        raise
    except Exception as error:
        if is_fatal(error) or is_out_of_memory(error):
            raise
        raise InputError(
            f"its code fails to generate or score here ({first_line(error)}); "
            "serve it with vLLM or SGLang, and name it as vllm:NAME@URL or sglang:NAME@URL"
        ) from error


def _branching_paths(tokenizer: Tokenizer, length: int) -> list[list[int]]:
    """Make a long path, and two short ones that leave it at different places."""
    path = list(islice(cycle(tokenizer.encode(_TEXT)), length))
    others, twig = path[::-1], max(1, length // 8)
    return [path, *(path[:fork] + others[:twig] for fork in (3 * twig, twig))]


def _try_backend(
    model: PreTrainedModel, attention: AttentionBackend, packed: bool, paths: Sequence[list[int]]
) -> EnginePath:
    requests = [Scoring(Usage(), tokens, start=1) for tokens in paths]
    activations = Activations(model, _CAPACITY)
    try:
        with activations.recording(), some_packed(model) if packed else nullcontext():
            runner = TreeRunner(model, attention, _CAPACITY, _STEP_TOKENS, _STATES)
            _complete(runner, requests)
        if not runner.pool.bytes_per_token:
            return EnginePath(obstacle="its attention cannot be replaced")
        for request in requests:
            path = runner.tree.pin(request.tokens, is_long=runner.is_long(request))
            slots = [node.slot for node in path or ()]
            if gap := activations.find_gap(request.tokens, slots, request.log_probs):
                return EnginePath(obstacle=f"the token tree differs from plain passes {gap}")
    except Exception as error:
        if is_fatal(error) or isinstance(error, InputError):
            raise
        return EnginePath(obstacle=f"it failed on the token tree: {first_line(error)}")
    return EnginePath(
        attention, packed, runner.pool.bytes_per_token, runner.state_pool.bytes_per_state
    )


def _complete(runner: Runner, requests: Sequence[Request]) -> None:
    runner.add(requests)
    work_off(runner)
    for request in requests:
        request.done.result()


def _check_cache_is_read(model: PreTrainedModel, tokens: list[int]) -> None:
    """Refuse code that knows its cache by another name, and so sees the last token alone."""
    before, last = torch.tensor([tokens], device=model.device).split([len(tokens) - 1, 1], dim=1)
    cache = model(input_ids=before, use_cache=True).cache
    with_it, without = (model(input_ids=last, cache=c, use_cache=True) for c in (cache, None))
    if torch.equal(with_it.logits, without.logits):
        raise ValueError("it ignores its cache")
