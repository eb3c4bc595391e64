"""Finds a device, and says what suits it: precision, the size of a step, and cache memory."""

import logging
import os
import shutil
import subprocess
import warnings
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import torch

from cobeam.reasoning.errors import InputError, first_line

log = logging.getLogger(__name__)

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA_GPU = "pci:v000010DE*bc03*"  # NVIDIA's vendor id, and the class of display controllers.


def resolve_device(name: str | None) -> torch.device:
    """Find the named device, or else the first GPU. One that cannot start is an error."""
    if name == "cpu":
        return torch.device("cpu")
    if (cause := _cuda_fault()) is None:
        index = torch.device((name or "cuda").partition(",")[0]).index or 0
        if index >= (count := torch.cuda.device_count()):
            raise InputError(f"there is no device {name}: torch finds {count} CUDA devices here")
        return torch.device("cuda", index)
    if name:
        raise InputError(f"there is no device {name}: {cause}")
    if unused := unused_gpu():
        if torch.version.cuda:
            raise InputError(f"{unused}; mend that, or add --device cpu")
        _warn_once(f"using the CPU: {unused}")
    return torch.device("cpu")


def unused_gpu() -> str | None:
    """Explain why torch cannot use this machine's GPU; None if it can, or none is on offer."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    cause = _cuda_fault()
    return f"this machine has a GPU, but {cause}" if cause and _has_nvidia_card() else None


def default_dtype(device: torch.device) -> str:
    """Choose bf16 where the hardware computes in it; emulated, it is slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        features = torch.cpu.get_capabilities()
        native = bool(features.get("amx_bf16") or features.get("avx512_bf16"))
    return "bfloat16" if native else "float32"


def step_tokens(device: torch.device) -> int:
    """Limit the tokens of a pass to enough to fill the device, which also bounds logits."""
    return 1024 if device.type == "cuda" else 256


def thin_rows(device: torch.device) -> int:
    """Say how many rows a pass takes for little more than the time of reading the weights."""
    return 32 if device.type == "cuda" else 12


def passes_at_once(device: torch.device) -> int:
    """Count the passes to keep under way. Only a GPU computes while the host goes on."""
    return 2 if device.type == "cuda" else 1


def most_problems(device: torch.device) -> int:
    """Count the problems whose searches fill the device's passes."""
    return 128 if device.type == "cuda" else 32


def default_cache_bytes(device: torch.device) -> int:
    """Take a share of what the weights have left free; the rest is for activations."""
    if device.type == "cuda":
        return int(0.7 * free_bytes(device.index))
    # On a GPU, the engine needs no more than torch and transformers.
    from cobeam.worker.engine.memory import available_memory

    return int(0.4 * available_memory())


def free_bytes(card: int) -> int:
    """Start the card, and measure its free memory."""
    try:
        torch.zeros(1, device=torch.device("cuda", card))  # Fails if torch has no code for it.
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(card)[0]
    except RuntimeError as error:
        raise InputError(f"torch cannot start cuda:{card}: {first_line(error)}") from error


def _cuda_fault() -> str | None:
    """Explain why torch has no CUDA; None if it has."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        if torch.cuda.is_available():
            return None
    if not torch.version.cuda:
        return f"torch {torch.__version__} is a build without CUDA"
    cause = first_line(Warning(caught[0].message)) if caught else "it finds no card"
    if not caught:  # torch warns only the first who asks.
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:
            cause = first_line(error)
    return f"torch cannot start CUDA {torch.version.cuda}: {cause}"


def _has_nvidia_card() -> bool:
    """Ask the driver and then the PCI bus. One may be missing, and the other hidden, as in WSL."""
    if torch.cuda.device_count():  # This asks the driver's library, which works without CUDA.
        return True
    if tool := shutil.which("nvidia-smi"):
        with suppress(OSError, subprocess.SubprocessError):
            if b"GPU 0" in subprocess.run([tool, "-L"], capture_output=True, timeout=20).stdout:
                return True
    return any(fnmatch(each.read_text(), _NVIDIA_GPU) for each in _PCI_DEVICES.glob("*/modalias"))


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def devices_of(model: torch.nn.Module) -> set[torch.device]:
    return {parameter.device for parameter in model.parameters()}
