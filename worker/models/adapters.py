"""Merges a PEFT adapter into its base model, which then runs as any other does."""

import re
import warnings
from typing import Any

from peft import PeftModel, load_peft_weights
from torch import nn

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.models.adapters import Adapter

_EMBEDDINGS = re.compile(r"(?:embed_tokens|wte|lm_head)\.(?:base_layer\.)?weight$")
_SECOND_COPY = re.compile(r"\.(?:modules_to_save|original_module)\.")


def adapts_wrapper(adapter: Adapter) -> bool:
    """Say whether it was trained on a multimodal model, and not on its language model alone."""
    return any("language_model." in key for key in _weights(adapter))


def merge_adapter(model: Any, adapter: Adapter) -> Any:
    """Apply an adapter, every weight of which must fit. It may have grown the vocabulary."""
    if sizes := [len(rows) for key, rows in _weights(adapter).items() if _EMBEDDINGS.search(key)]:
        model.resize_token_embeddings(sizes[0], mean_resizing=False)
    with warnings.catch_warnings(record=True, action="always") as caught:
        adapted = PeftModel.from_pretrained(model, **adapter.source)
    # PEFT only warns of weights that fit nowhere. Grown embeddings it saves twice, harmlessly.
    for said in (str(each.message) for each in caught if "adapter keys" in str(each.message)):
        keys = [key for key in re.findall(r"'(\S+)'", said) if not _SECOND_COPY.search(key)]
        if keys or "missing" in said:
            raise InputError(
                f"its adapter and its base model do not fit, as at {min(keys or [said])}"
            )
    if getattr(model, "is_quantized", False):  # Merging would round most of the adapter away.
        return adapted.get_base_model()
    for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
        if own := getattr(layer, "base_layer", None):  # Tied, it would change the other one too.
            own.weight = nn.Parameter(own.weight.detach().clone())
    return adapted.merge_and_unload()


def _weights(adapter: Adapter) -> dict[str, Any]:
    return dict(load_peft_weights(**adapter.source, device="cpu"))
