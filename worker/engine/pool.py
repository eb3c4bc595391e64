"""The keys and values of every cached token, addressed by the slots of a token tree."""

import torch
from torch import Tensor


class KVPool:
    """A layer's tensors are allocated whole when it first writes, which tells their shape."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}

    @property
    def bytes_per_token(self) -> int:
        return sum(tensor[0].nbytes for pair in self._layers.values() for tensor in pair)

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store [tokens, heads, dim] keys and values, and return the layer's whole pool."""
        if layer not in self._layers:
            self._layers[layer] = (self._allocate(key), self._allocate(value))
        keys, values = self._layers[layer]
        return keys.index_copy_(0, slots, key), values.index_copy_(0, slots, value)

    def _allocate(self, like: Tensor) -> Tensor:
        return torch.empty(self.capacity, *like.shape[1:], dtype=like.dtype, device=like.device)
