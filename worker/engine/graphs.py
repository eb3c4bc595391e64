"""CUDA graphs. Launching a thin pass's kernels one by one takes longer than running them."""

import warnings
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cobeam.worker.engine.transfers import send

Arrays = Sequence[NDArray[np.integer]]
Action = Callable[[], object]

_MOST_KEYS = 1 << 22  # Over all of a pass's paths.


class Graphs:
    """A recorded pass for each number of rows. A launch reads buffers that are filled anew."""

    def __init__(
        self, run: Callable[..., Tensor], blanks: Iterable[Arrays], device: torch.device
    ) -> None:
        """Record `run` on `blanks` of padding. It takes inputs first, and key slots last."""
        key_slots = torch.zeros(_MOST_KEYS, dtype=torch.int32, device=device)
        passes = [
            (*(torch.tensor(array, device=device) for array in arrays[:-1]), key_slots)
            for arrays in blanks
        ]
        passes.sort(key=lambda buffers: -buffers[0].shape[1])  # Smaller ones reuse the memory.
        logits = self._logits = run(*passes[0])
        record = recorder(device)

        def recorded(buffers: Sequence[Tensor]) -> Action:
            return record(lambda: logits[: buffers[0].shape[1]].copy_(run(*buffers)))

        self._launches = {each[0].shape[1]: (each, recorded(each)) for each in passes}

    def launch(self, arrays: Arrays) -> Tensor | None:
        """Give the logits, valid until the next launch; None if no graph is large enough."""
        inputs, *_, key_slots = arrays
        if inputs.shape[1] not in self._launches or len(key_slots) > _MOST_KEYS:
            return None
        buffers, launch = self._launches[inputs.shape[1]]
        for buffer, array in zip(buffers, arrays, strict=True):
            buffer[: len(array)].copy_(send(array, buffer.device))
        launch()
        return self._logits


def recorder(device: torch.device) -> Callable[[Action], Action]:
    """Make a recorder, which turns an action into a graph. Its graphs share their memory."""
    memory, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)

    def record(action: Action) -> Action:
        with torch.cuda.device(device):
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                action()  # Compiles and allocates what it will need.
                _refuse_waiting(action)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, memory, stream, capture_error_mode="thread_local"):
                action()
        return graph.replay

    return record


def _refuse_waiting(action: Action) -> None:
    """Raise if the host waits for a value, as for a choice of experts. It would spoil a capture."""
    with warnings.catch_warnings(action="ignore"):  # That the mode is a prototype.
        torch.cuda.set_sync_debug_mode("error")
    try:
        action()
    finally:
        torch.cuda.set_sync_debug_mode("default")
