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
    dtype = loading_dtype(device, dtype)
    if not allowed_cards(device):
        return {"dtype": dtype, "device_map": "cpu"}
    chosen = choose_devices(size_in(dtype), free := free_memory(device))
    if len(chosen) == 1:
        return {"dtype": dtype, "device_map": chosen[0]}
    room = {torch.device(name).index: int(_WEIGHTS_SHARE * free[name]) for name in chosen}
    return {"dtype": dtype, "device_map": "balanced", "max_memory": room}


def resolve_dtype(device: str | None, dtype: str | None) -> str:
    cards = allowed_cards(device)
    return dtype or default_dtype(torch.device("cuda", cards[0]) if cards else torch.device("cpu"))


def loading_dtype(device: str | None, dtype: str | None) -> str:
    """Give the dtype in which weights are read. The engine rounds them to int8 afterwards."""
    if dtype != "int8":
        return resolve_dtype(device, dtype)
    if allowed_cards(device):
        raise InputError("int8 is for a CPU; on a GPU, name a checkpoint that is already quantised")
    return "float32"


def allowed_cards(device: str | None) -> list[int]:
    """List the cards that `device` allows; none stands for the CPU."""
    kind, _, numbers = (device or "").partition(":")
    if numbers:
        return [resolve_device(f"{kind}:{number}").index for number in numbers.split(",")]
    return [] if resolve_device(device).type == "cpu" else list(range(torch.cuda.device_count()))


def free_memory(device: str | None) -> dict[str, int]:
    if cards := allowed_cards(device):
        return {f"cuda:{card}": free_bytes(card) for card in cards}
    return {"cpu": available_memory()}


def choose_devices(size: int, free: Mapping[str, int]) -> list[str]:
    """Choose the fewest devices that hold it, the emptiest first, so an ensemble spreads out."""
    emptiest = sorted(free, key=lambda name: -free[name])
    for count in range(1, len(emptiest) + 1):
        if size <= _WEIGHTS_SHARE * sum(free[name] for name in emptiest[:count]):
            return [name for name in free if name in emptiest[:count]]
    room = sum(free.values())
    raise InputError(f"its weights take {size / 1e9:.1f} GB, and {room / 1e9:.1f} GB are free")
