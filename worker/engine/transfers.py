"""Moves small arrays to and from a device, without waiting for the passes that it has queued."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def send(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if device.type == "cuda":  # torch keeps pinned memory from reuse until its copy is done.
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def fetch(tensor: Tensor) -> Callable[[], NDArray[np.float64]]:
    """Start a copy to the host, and give the function that waits for it."""
    if not tensor.is_cuda:
        return tensor.numpy
    copy = tensor.to("cpu", non_blocking=True)
    copied = torch.cuda.current_stream(tensor.device).record_event()

    def wait() -> NDArray[np.float64]:
        copied.synchronize()
        return copy.numpy()

    return wait
