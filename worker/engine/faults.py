"""Tells apart the errors of a forward pass."""

import torch


def is_out_of_memory(error: BaseException) -> bool:
    on_cpu = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return on_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)


def is_fatal(error: BaseException) -> bool:
    """Say whether every later call on the device will fail, until the process ends."""
    return isinstance(error, torch.AcceleratorError) or str(error).startswith("CUDA error")


class BatchLimit:
    """Halves when memory runs out, and creeps back while it does not."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._size = float(most)

    @property
    def size(self) -> int:
        return int(self._size)

    def shrink(self, failed_size: int) -> bool:
        """Halve the limit; False if the batch that failed could not have been smaller."""
        self._size = max(1, min(self.size, failed_size) // 2)
        return failed_size > 1

    def grow(self) -> None:
        self._size = min(self._most, self._size * 1.002)
