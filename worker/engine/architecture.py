"""What a model's configuration says about how it attends."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from transformers import PreTrainedModel

from cobeam.worker.engine.states import replaceable_layer_types

_ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
_SWITCH = "original_max_position_embeddings"


def tree_obstacle(model: PreTrainedModel) -> str | None:
    """Say why a token tree cannot serve this model, as far as its configuration shows."""
    if others := _other_layers(model) - replaceable_layer_types(model):
        return f"it has {', '.join(sorted(others))} layers of a kind that the tree lacks"
    if any(rope.get("rope_type") == "dynamic" for rope in _ropes(_text_config(model))):
        return "its position encoding changes with every length"
    if type(model).__module__.startswith("transformers_modules"):
        return "it runs code of its own"
    if not (model.is_backend_compatible() or has_states(model)):  # Qwen3.5 does not declare it.
        return "its attention cannot be replaced"
    return None


def has_states(model: PreTrainedModel) -> bool:
    return bool(_other_layers(model))


def sliding_windows(model: PreTrainedModel) -> list[int | None]:
    """List each layer's window in tokens, the query included; None where it sees all."""
    config = _text_config(model)
    window = getattr(config, "sliding_window", None)
    if kinds := getattr(config, "layer_types", None):
        return [window if kind == "sliding_attention" else None for kind in kinds]
    return [window for _ in range(config.num_hidden_layers)]


@contextmanager
def narrowed(model: PreTrainedModel, window: int, switch: int, context: int) -> Iterator[None]:
    """Shorten the sliding window and LongRoPE's threshold for a while, for model and tree alike."""
    config = _text_config(model)
    with ExitStack() as restore:

        def narrow(name: str, most: int) -> None:
            own = getattr(config, name, None)
            if own and own < context:  # Else no sequence ever reaches it.
                restore.callback(setattr, config, name, own)
                setattr(config, name, min(own, most))

        narrow("sliding_window", window)
        for rope in _longropes(config):
            narrow(_SWITCH, switch)  # Phi-3 has it here too, and copies it over the other.
            restore.callback(rope.update, dict(rope))
            rope[_SWITCH] = min(rope[_SWITCH], switch)
        yield


def heads_per_key(model: PreTrainedModel) -> int:
    config = _text_config(model)
    heads = config.num_attention_heads
    return int(heads // (getattr(config, "num_key_value_heads", None) or heads))


def rope_switch(model: PreTrainedModel) -> int | None:
    """Find the length beyond which the model encodes all positions differently, if any."""
    return next((int(rope[_SWITCH]) for rope in _longropes(_text_config(model))), None)


def caps_attention(model: PreTrainedModel) -> bool:
    return bool(getattr(_text_config(model), "attn_logit_softcapping", None))


def most_cache_bytes_per_token(model: PreTrainedModel) -> int:
    """Size the native cache as if every layer had full multi-head attention."""
    config = _text_config(model)
    return int(2 * config.num_hidden_layers * config.hidden_size * model.dtype.itemsize)


def _text_config(model: PreTrainedModel) -> Any:
    return model.config.get_text_config()


def _other_layers(model: PreTrainedModel) -> set[str]:
    return set(getattr(_text_config(model), "layer_types", None) or ()) - _ATTENTION_LAYERS


def _longropes(config: Any) -> list[dict[str, Any]]:
    return [rope for rope in _ropes(config) if rope.get("rope_type") == "longrope"]


def _ropes(config: Any) -> list[dict[str, Any]]:
    """List the RoPE parameters: one set for the model, or one for each kind of layer."""
    parameters = getattr(config, "rope_parameters", None) or {}
    return [parameters, *(value for value in parameters.values() if isinstance(value, dict))]
