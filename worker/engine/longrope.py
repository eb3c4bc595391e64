"""LongRoPE, which encodes all of a sequence's positions anew once it is longer than a threshold."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


def longrope_modules(model: nn.Module) -> list[nn.Module]:
    return [each for each in model.modules() if getattr(each, "rope_type", None) == "longrope"]


@contextmanager
def factors_by_row(modules: Sequence[nn.Module], switch: int, is_long: Tensor) -> Iterator[None]:
    """Give each row the short or the long factors. A model would go by the pass's last position."""

    def choose(
        module: nn.Module, args: Sequence[Tensor], kwargs: dict[str, Tensor], _output: Any
    ) -> tuple[Tensor, ...]:
        states, positions = [*args, *kwargs.values()]
        short = module.forward(states, positions.clamp(max=switch - 1))
        long = module.forward(states, pad(positions, (0, 1), value=switch))
        rows = is_long.to(states.device).bool()[:, None]
        return tuple(torch.where(rows, a[:, :-1], b) for a, b in zip(long, short, strict=True))

    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_hook(choose, with_kwargs=True))
        yield
