"""Compares passes over a token tree with plain forward passes, one stage of the model at a time.

Rounding grows from layer to layer, until two right answers differ as much as a wrong one does. So
each stage of the plain pass starts from what the tree gave the same stage. A gap is then that
stage's own, and one bound serves at any depth.
"""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.masking_utils import eager_mask
from transformers.modeling_layers import GradientCheckpointingLayer

_REFERENCE_ATTENTION = "cobeam_reference"
_ATTENTION_INPUTS = ("queries", "keys", "values")
_EXPERTS = re.compile("expert|router|moe")

# The largest relative error of one token in one stage, in units of the dtype's epsilon.
_ATTENTION_EPSILONS = 2  # Its reference is exact, and has the very same inputs.
_OTHER_EPSILONS = 6  # Both sides round, several times each.
_LEAST_BOUND = 1e-3  # In float32, the order of a sum counts for more than its last digit.
# Quantised layers compute in a type of their own, and some round their inputs by the whole batch.
_QUANTISED_BOUND = 0.1


class Activations:
    """What each stage of a model gave for each slot of a token tree."""

    def __init__(self, model: PreTrainedModel, capacity: int) -> None:
        self._model, self._capacity = model, capacity
        self._names = {module: name for name, module in model.named_modules()}
        self._recorded: dict[str, Tensor] = {}  # By stage: [slots, ...]
        self._slots = torch.empty(0)  # Of the rows of the current pass.
        self._gaps: list[tuple[str, Tensor, int]] = []  # Stage, error, and epsilons allowed.

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record the tree's passes. This takes tensor operations only, so a graph repeats it."""

        def start_pass(_: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
            self._slots = kwargs["batch_plan"].slots
            return args, {**kwargs, "observe": self._record_attention}

        with (
            self._model.register_forward_pre_hook(start_pass, with_kwargs=True),
            self._after_each_layer(self._record_layer),
        ):
            yield

    def find_gap(
        self, tokens: Sequence[int], slots: Sequence[int], log_probs: Sequence[float]
    ) -> str | None:
        """Describe the first stage where a scored path differs by more than rounding, if any."""
        model, self._gaps = self._model, []
        self._slots = torch.tensor(slots[:-1])
        inputs = torch.tensor([tokens], device=model.device)
        model.set_attn_implementation(_REFERENCE_ATTENTION)
        with self._after_each_layer(self._compare_layer):
            output = model(input_ids=inputs[:, :-1], use_cache=False, compare=self)
        logits = output.logits[0].float()
        expected = logits.log_softmax(-1).gather(1, inputs[0, 1:, None])[:, 0]
        errors = (logits.new_tensor(log_probs) - expected).abs() / logits.abs().amax(-1)
        self._gaps.append(("the log-probabilities", errors.max(), _OTHER_EPSILONS))

        epsilon = max(torch.finfo(rows.dtype).eps for rows in self._recorded.values())
        for stage, error, epsilons in self._gaps:
            is_coarse = epsilons == _OTHER_EPSILONS and getattr(model, "is_quantized", False)
            bound = max(epsilons * epsilon, _QUANTISED_BOUND if is_coarse else _LEAST_BOUND)
            if not error <= bound:
                return f"by {error:.2g} in {stage}, where rounding explains {bound:.2g}"
        return None

    def compare_attention(
        self, module: nn.Module, inputs: Sequence[Tensor], mask: Tensor | None, **options: Any
    ) -> Tensor:
        """Attend to the tree's inputs in float32, with the model's own function and mask."""
        name, exact = self._names[module], []
        for part, tensor in zip(_ATTENTION_INPUTS, inputs, strict=True):
            found = self._compare(f"the {part} of {name}", tensor[0].transpose(0, 1))
            exact.append(found.transpose(0, 1)[None].float())
        attend = sys.modules[type(module).__module__].eager_attention_forward
        output, _ = attend(module, *exact, mask, **options)
        return self._compare(name, output[0], _ATTENTION_EPSILONS)[None]

    @contextmanager
    def _after_each_layer(self, hook: Callable[..., Any]) -> Iterator[None]:
        with ExitStack() as hooks:
            for module in self._names:
                if isinstance(module, GradientCheckpointingLayer):
                    hooks.enter_context(module.register_forward_hook(hook, with_kwargs=True))
            yield

    def _record_attention(self, module: nn.Module, inputs: Sequence[Tensor], out: Tensor) -> None:
        name = self._names[module]
        for part, tensor in zip(_ATTENTION_INPUTS, inputs, strict=True):
            self._record(f"the {part} of {name}", tensor)
        self._record(name, out)

    def _record_layer(self, layer: nn.Module, _args: Any, _kwargs: Any, output: Any) -> None:
        self._record(self._names[layer], _token_rows(output))

    def _record(self, stage: str, rows: Tensor) -> None:
        if stage not in self._recorded:  # The last slot takes the rows of padding.
            self._recorded[stage] = rows.new_zeros(self._capacity + 1, *rows.shape[1:])
        self._recorded[stage].index_copy_(0, self._slots.to(rows.device), rows)

    def _compare_layer(self, layer: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        rows = _token_rows(output)
        # A layer can cancel most of its input, and leave the input's rounding behind.
        least_size = _norms(_token_rows(args or kwargs["hidden_states"])).to(rows.device)
        # Where two experts tie, rounding sends a token to the other one.
        has_experts = any(_EXPERTS.search(name) for name, _ in layer.named_parameters())
        summarise = torch.median if has_experts else torch.max
        rows.copy_(self._compare(self._names[layer], rows, _OTHER_EPSILONS, least_size, summarise))

    def _compare(
        self,
        stage: str,
        expected: Tensor,
        epsilons: int = _OTHER_EPSILONS,
        least_size: Tensor | float = 1e-30,
        summarise: Callable[[Tensor], Tensor] = torch.max,
    ) -> Tensor:
        """Note how far the tree's rows are from those expected, and return the tree's."""
        found = self._recorded[stage][self._slots]
        errors = _norms(found.float() - expected) / _norms(expected).clamp(min=least_size)
        self._gaps.append((stage, summarise(errors), epsilons))
        return found


def _token_rows(hidden: Tensor | Sequence[Tensor]) -> Tensor:
    """View one sequence's hidden states with its tokens first. Their axis follows the batch's."""
    states = hidden if isinstance(hidden, Tensor) else hidden[0]
    return states.movedim(states.shape.index(1) + 1, 0)


def _norms(rows: Tensor) -> Tensor:
    norms: Tensor = rows.flatten(1).float().norm(dim=1)
    return norms


def _reference_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    compare: Activations,
    **options: Any,
) -> tuple[Tensor, None]:
    return compare.compare_attention(module, (query, key, value), attention_mask, **options), None


AttentionInterface.register(_REFERENCE_ATTENTION, _reference_attention)
AttentionMaskInterface.register(_REFERENCE_ATTENTION, eager_mask)
