"""The keys and values of every cached token, addressed by the slots of a token tree."""

import torch
from torch import Tensor


class KVPool:
    """Holds a tensor for each layer, allocated whole when its first write tells its shape."""

    def __init__(self, capacity: int) -> None:
        self.spare_slot = capacity  # No token's. Rows of padding write here.
        self._layers: dict[int, Tensor] = {}

    @property
    def bytes_per_token(self) -> int:
        return sum(tensor[0].nbytes for tensor in self._layers.values())

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Store [rows, heads, dim] keys and values, and return the layer's whole pool.

        Each head's value follows its key, so one read fetches both.
        """
        both = torch.cat([key, value], dim=-1)
        if layer not in self._layers:
            self._layers[layer] = both.new_empty(self.spare_slot + 1, *both.shape[1:])
        return self._layers[layer].index_copy_(0, slots, both)

    def free(self) -> None:
        self._layers.clear()
