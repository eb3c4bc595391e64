"""What a device can do at best."""

import time

import torch


def seconds_of(action, device):
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    started = time.perf_counter()
    action()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter() - started


def matmul_rate(device, dtype):
    """In operations a second: the best of 20 products of large square matrices."""
    size = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    return 2 * size**3 / min(seconds_of(lambda: matrix @ matrix, device) for _ in range(20))


def memory_rate(device):
    """In bytes read a second."""
    numbers = torch.ones(2**27, device=device)
    return numbers.nbytes / min(seconds_of(numbers.sum, device) for _ in range(5))
