"""Keeps transformers from fetching kernels from the Hugging Face Hub unasked.

A kernel is code that the user never named. An offline node cannot get it, and two workers could
get different versions.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers.integrations import hub_kernels

from cobeam.reasoning.errors import InputError

log = logging.getLogger(__name__)

# Arguments for `from_pretrained`. A model's config.json can name kernels for the last two.
BUILT_IN_KERNELS: dict[str, Any] = {
    "use_kernels": False,
    "attn_implementation": None,
    "experts_implementation": None,
}


@contextmanager
def needed_kernels(config: Any, *, trusted: bool) -> Iterator[None]:
    """Refuse, unless `trusted`, a kernel that the model cannot do without, and name it.

    No argument turns these off: a quantised format asks for its kernel when it is first used.
    """
    fetch = hub_kernels.get_kernel
    method = (getattr(config, "quantization_config", None) or {}).get("quant_method")
    asker = f"its {method} format" if method else "it"

    def guarded(kernel_name: str, *args: Any, **kwargs: Any) -> Any:
        needs = f"{asker} needs the kernel {kernel_name} from the Hugging Face Hub"
        if not trusted:
            raise InputError(f"{needs}; allow that with --trust-remote-code, or use a server")
        log.warning("%s: %s", config.name_or_path, needs)
        return fetch(kernel_name, *args, **kwargs)

    hub_kernels.get_kernel = guarded
    try:
        yield
    finally:
        hub_kernels.get_kernel = fetch
