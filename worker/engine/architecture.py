"""What a model's configuration says about how it attends."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers import PreTrainedModel

_TREE_LAYERS = {"full_attention", "sliding_attention"}
_LENGTH_DEPENDENT_ROPE = {"dynamic", "longrope"}


def tree_obstacle(model: PreTrainedModel) -> str | None:
    """Say why a token tree cannot serve this model, as far as its configuration shows."""
    config = _text_config(model)
    if others := set(getattr(config, "layer_types", None) or ()) - _TREE_LAYERS:
        return f"it has {', '.join(sorted(others))} layers"
    if any(rope.get("rope_type") in _LENGTH_DEPENDENT_ROPE for rope in _ropes(config)):
        return "its position encoding depends on the sequence's length"
    if any(name.endswith(".sinks") for name, _ in model.named_parameters()):
        return "it has attention sinks"
    if type(model).__module__.startswith("transformers_modules"):
        return "it runs code of its own"
    if not model.is_backend_compatible():
        return "its attention cannot be replaced"
    return None


def sliding_windows(model: PreTrainedModel) -> list[int | None]:
    """List each layer's window in tokens, the query included; None where it sees all."""
    config = _text_config(model)
    window = getattr(config, "sliding_window", None)
    if kinds := getattr(config, "layer_types", None):
        return [window if kind == "sliding_attention" else None for kind in kinds]
    return [window for _ in range(config.num_hidden_layers)]


@contextmanager
def narrowed_window(model: PreTrainedModel, most: int, context: int) -> Iterator[None]:
    """Shorten the model's sliding window for a while, in its own masks and in the tree's."""
    config = _text_config(model)
    window = getattr(config, "sliding_window", None)
    if not window or window >= context:  # Such a window never hides a token.
        yield
        return
    config.sliding_window = min(window, most)
    try:
        yield
    finally:
        config.sliding_window = window


def heads_per_key(model: PreTrainedModel) -> int:
    config = _text_config(model)
    heads = config.num_attention_heads
    return int(heads // (getattr(config, "num_key_value_heads", None) or heads))


def rope_switch(model: PreTrainedModel) -> int | None:
    """Find the length beyond which the model encodes all positions differently, if any."""
    for rope in _ropes(_text_config(model)):
        if rope.get("rope_type") == "longrope":
            return int(rope["original_max_position_embeddings"])
    return None


def caps_attention(model: PreTrainedModel) -> bool:
    return bool(getattr(_text_config(model), "attn_logit_softcapping", None))


def most_cache_bytes_per_token(model: PreTrainedModel) -> int:
    """Size the native cache as if every layer had full multi-head attention."""
    config = _text_config(model)
    return int(2 * config.num_hidden_layers * config.hidden_size * model.dtype.itemsize)


def _text_config(model: PreTrainedModel) -> Any:
    return model.config.get_text_config()


def _ropes(config: Any) -> list[dict[str, Any]]:
    """List the RoPE parameters: one set for the model, or one for each kind of layer."""
    parameters = getattr(config, "rope_parameters", None) or {}
    return [parameters, *(value for value in parameters.values() if isinstance(value, dict))]
