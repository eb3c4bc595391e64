"""What can be learnt about a model without its weights.

transformers is imported on first use: it takes seconds, and many commands never need it.
"""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cobeam.reasoning.errors import InputError, first_line
from cobeam.scheduler.models.folders import folder_revision, model_folder

ModelKind = Literal[
    "causal language model",
    "classifier",
    "pair ranker",
    "process reward model",
    "sequence-to-sequence model",
]

_ROUND_TRIP = "Step 1: Two boxes hold 2 * 12 = 24 eggs.\nStep 2: Done."


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str  # A hub commit, or a digest of a folder's files.
    source: dict[str, Any]  # Arguments with which `from_pretrained` loads exactly this revision.
    config: Any
    tokenizer: Any  # None if it would take the model's own code.

    @property
    def context(self) -> int:
        """Its positions, which RoPE scaling extends unless the config has counted that in."""
        config = self.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", 0) or sys.maxsize
        rope = getattr(config, "rope_parameters", None) or {}
        if rope.get("rope_type") not in ("yarn", "linear", "dynamic"):
            return positions
        unscaled = rope.get("original_max_position_embeddings") or positions
        return max(positions, int(unscaled * (rope.get("factor") or 1)))

    @property
    def kind(self) -> ModelKind:
        architectures = " ".join(self.config.architectures or ())
        if "Qwen2ForProcessRewardModel" in architectures:
            return "process reward model"
        if hasattr(self.config, "cand1_prefix_id"):
            return "pair ranker"
        if "SequenceClassification" in architectures:
            return "classifier"
        if self.config.is_encoder_decoder:
            return "sequence-to-sequence model"
        return "causal language model"


def open_checkpoint(name: str, revision: str | None = None, *, trusted: bool = False) -> Checkpoint:
    """Open that revision of a hub model or folder, or else the current one.

    The model's own code runs only if it is `trusted`. Otherwise one that needs it has no tokenizer.
    """
    from transformers import (
        CONFIG_MAPPING,
        MODEL_FOR_CAUSAL_LM_MAPPING,
        AutoConfig,
        AutoTokenizer,
        PreTrainedConfig,
    )

    source: dict[str, Any] = {"pretrained_model_name_or_path": name}
    if folder := model_folder(name):
        source["pretrained_model_name_or_path"] = str(folder)
        found = folder_revision(folder)
        if revision not in (None, found):
            raise InputError(f"the files of model {name} have changed since the run was submitted")
    elif revision and revision.startswith("sha256:"):
        raise InputError(f"the folder of model {name} is not on this machine")
    else:
        source["revision"] = found = revision or _hub_revision(name)

    with loading(name):
        plain, _ = PreTrainedConfig.get_config_dict(**source)
        own_code = "auto_map" in plain and plain.get("model_type") not in CONFIG_MAPPING
        source["trust_remote_code"] = trusted and own_code
        if own_code and not trusted:
            keys = ("architectures", "max_position_embeddings")
            known: dict[str, Any] = {key: plain.get(key) for key in keys}
            return Checkpoint(name, found, source, PreTrainedConfig(**known), None)
        config = AutoConfig.from_pretrained(**source)
        _apply_attn_factor(config.get_text_config())
        tokenizer = AutoTokenizer.from_pretrained(**source, config=config)
    checkpoint = Checkpoint(name, found, source, config, tokenizer)
    if checkpoint.kind != "causal language model":
        return checkpoint
    if not own_code and type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        raise InputError(f"model {name} is a {config.model_type}, not a causal language model")
    with loading(name):
        _apply_add_bos_token(tokenizer, source)
    tokens = tokenizer.encode(_ROUND_TRIP, add_special_tokens=False)
    if str(tokenizer.decode(tokens, clean_up_tokenization_spaces=False)).strip() != _ROUND_TRIP:
        raise InputError(f"the tokenizer of {name} is missing or does not give text back unchanged")
    return checkpoint


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Explain a bad model, for which the libraries raise errors of every kind."""
    try:
        yield
    except Exception as error:
        raise InputError(f"cannot load model {name}: {first_line(error)}") from error


def _hub_revision(name: str) -> str:
    from huggingface_hub.errors import GatedRepoError
    from transformers.utils.hub import cached_file

    try:
        config = cached_file(name, "config.json")
    except (OSError, ValueError) as error:
        if isinstance(error.__cause__, GatedRepoError):
            raise InputError(f"model {name} is gated: accept its terms, then log in") from error
        raise InputError(
            f"unknown model {name!r}: it is no folder here, and the Hugging Face Hub "
            "does not have it or cannot be reached"
        ) from error
    return Path(str(config)).parent.name  # The hub's cache names each snapshot by its commit.


def _apply_attn_factor(config: Any) -> None:
    """Multiply YaRN's usual scale by `attn_factor`, a key that transformers does not read."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "yarn" and (multiplier := rope.pop("attn_factor", None)):
        usual = 1 + 0.1 * math.log(max(1, rope["factor"]))
        rope["attention_factor"] = rope.get("attention_factor") or usual * multiplier


def _apply_add_bos_token(tokenizer: Any, source: dict[str, Any]) -> None:
    """Obey `add_bos_token`, which transformers drops from the config beside a tokenizer.json."""
    from transformers.models.auto.tokenization_auto import get_tokenizer_config

    wanted = get_tokenizer_config(**source).get("add_bos_token")
    adds_bos = tokenizer.encode("a")[:1] == [tokenizer.bos_token_id]
    if wanted is not None and wanted != adds_bos:
        tokenizer.add_bos_token = wanted
