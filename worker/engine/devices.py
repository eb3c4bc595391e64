"""What suits a device: its precision, the size of a step, and the memory for its cache."""

import torch

from cobeam.reasoning.errors import InputError


def resolve_device(name: str | None) -> torch.device:
    """The named device, or else the first GPU if there is one."""
    device = torch.device(
        (name or "").partition(",")[0] or ("cuda" if torch.cuda.is_available() else "cpu")
    )
    if device.type == "cpu":
        return torch.device("cpu")
    index, count = device.index or 0, torch.cuda.device_count()
    if index >= count:
        raise InputError(f"there is no device {name}: torch finds {count} CUDA devices here")
    return torch.device("cuda", index)


def default_dtype(device: torch.device) -> str:
    """bf16 where the hardware computes in it; emulated, it is slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        features = torch.cpu.get_capabilities()
        native = bool(features.get("amx_bf16") or features.get("avx512_bf16"))
    return "bfloat16" if native else "float32"


def step_tokens(device: torch.device) -> int:
    """The most tokens in one forward pass: enough to fill the device, and a bound on logits."""
    return 1024 if device.type == "cuda" else 256


def default_cache_bytes(device: torch.device) -> int:
    """A share of what is free now that the weights are loaded; the rest is for activations."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return int(0.7 * torch.cuda.mem_get_info(device)[0])
    import psutil  # On a GPU, the engine needs no more than torch and transformers.

    return int(0.4 * psutil.virtual_memory().available)
