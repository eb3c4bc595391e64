"""Decides where a model's weights go."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from cobeam.reasoning.errors import InputError
from cobeam.worker.engine.devices import default_dtype, free_bytes, resolve_device
from cobeam.worker.engine.memory import available_memory

_WEIGHTS_SHARE = 0.9  # Of a card's free memory; the cache and activations need the rest.


def place(size_in: Callable[[str], int], device: str | None, dtype: str | None) -> dict[str, Any]:
    """Choose arguments for `from_pretrained`, given the weights' size in any dtype.

    `device` may allow several cards, as in "cuda:0,1".
    """
    cards, dtype = allowed_cards(device), resolve_dtype(device, dtype)
    if not cards:
        return {"dtype": dtype, "device_map": "cpu"}
    free = free_memory(device)
    chosen = choose_cards(size_in(dtype), {n: free[f"cuda:{n}"] for n in cards})
    if len(chosen) == 1:
        return {"dtype": dtype, "device_map": f"cuda:{chosen[0]}"}
    room = {card: int(_WEIGHTS_SHARE * free[f"cuda:{card}"]) for card in chosen}
    return {"dtype": dtype, "device_map": "balanced", "max_memory": room}


def resolve_dtype(device: str | None, dtype: str | None) -> str:
    cards = allowed_cards(device)
    return dtype or default_dtype(torch.device("cuda", cards[0]) if cards else torch.device("cpu"))


def allowed_cards(device: str | None) -> list[int]:
    """None of them stands for the CPU."""
    kind, _, numbers = (device or "").partition(":")
    if numbers:
        return [resolve_device(f"{kind}:{number}").index for number in numbers.split(",")]
    return [] if resolve_device(device).type == "cpu" else list(range(torch.cuda.device_count()))


def free_memory(device: str | None) -> dict[str, int]:
    if cards := allowed_cards(device):
        return {f"cuda:{card}": free_bytes(card) for card in cards}
    return {"cpu": available_memory()}


def choose_cards(size: int, free: Mapping[int, int]) -> list[int]:
    """The fewest cards that hold it, the emptiest first, so an ensemble spreads out."""
    cards = sorted(free, key=lambda card: -free[card])
    for count in range(1, len(cards) + 1):
        if size <= _WEIGHTS_SHARE * sum(free[card] for card in cards[:count]):
            return sorted(cards[:count])
    room = sum(free.values())
    raise InputError(f"its weights take {size / 1e9:.1f} GB, and {room / 1e9:.1f} GB are free")
