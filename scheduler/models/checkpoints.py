"""What can be learnt about a model without its weights.

transformers is imported on first use: it takes seconds, and many commands never need it.
"""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cobeam.reasoning.errors import InputError, first_line
from cobeam.scheduler.models.adapters import Adapter, find_adapter
from cobeam.scheduler.models.folders import ADAPTER_CONFIG, folder_revision, model_folder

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
    revision: str  # A hub commit, or a digest of a folder's files; for an adapter, + its base's.
    source: dict[str, Any]  # Arguments with which `from_pretrained` loads exactly this revision.
    config: Any
    tokenizer: Any  # None if it would take the model's own code.
    folders: dict[Path, str]  # Those that it lies in, with their revisions.
    adapter: Adapter | None = None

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
    def is_multimodal(self) -> bool:
        """Whether it wraps a language model in one for images."""
        from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING

        is_wrapper = self.config.get_text_config() is not self.config
        return is_wrapper and type(self.config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING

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

    own_revision, _, base_revision = (revision or "").partition("+")
    folders: dict[Path, str] = {}
    source, found = _pin(name, own_revision, folders)
    words = dict(source)
    with loading(name):
        adapter = find_adapter(name, found)
        if adapter and adapter.base:
            source, base_revision = _pin(adapter.base, base_revision, folders)
            found = f"{found}+{base_revision}"
            words = words if adapter.has_tokenizer else dict(source)
        plain, _ = PreTrainedConfig.get_config_dict(**source)
        own_code = "auto_map" in plain and plain.get("model_type") not in CONFIG_MAPPING
        source["trust_remote_code"] = words["trust_remote_code"] = trusted and own_code
        if own_code and not trusted:
            keys = ("architectures", "max_position_embeddings")
            known: dict[str, Any] = {key: plain.get(key) for key in keys}
            return Checkpoint(name, found, source, PreTrainedConfig(**known), None, folders)
        config = AutoConfig.from_pretrained(**source)
        _apply_attn_factor(config.get_text_config())
        # The tokenizer.json of some of these has a pattern that transformers knows to be wrong.
        mended = {"fix_mistral_regex": True} if config.model_type == "mistral3" else {}
        tokenizer = AutoTokenizer.from_pretrained(**words, **mended, config=config)
    checkpoint = Checkpoint(name, found, source, config, tokenizer, folders, adapter)
    if checkpoint.kind != "causal language model":
        return checkpoint
    if not (own_code or type(config) in MODEL_FOR_CAUSAL_LM_MAPPING or checkpoint.is_multimodal):
        raise InputError(f"model {name} is a {config.model_type}, not a causal language model")
    with loading(name):
        _apply_add_bos_token(tokenizer, words)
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


def _pin(name: str, revision: str, folders: dict[Path, str]) -> tuple[dict[str, Any], str]:
    """Give the arguments that load exactly one revision, and that revision."""
    if folder := model_folder(name):
        folders[folder] = found = folder_revision(folder)
        if revision not in ("", found):
            raise InputError(f"the files of model {name} have changed since the run was submitted")
        return {"pretrained_model_name_or_path": str(folder)}, found
    if revision.startswith("sha256:"):
        raise InputError(f"the folder of model {name} is not on this machine")
    commit = revision if re.fullmatch("[0-9a-f]{40}", revision) else _hub_commit(name, revision)
    return {"pretrained_model_name_or_path": name, "revision": commit}, commit


def _hub_commit(name: str, revision: str) -> str:
    from huggingface_hub.errors import GatedRepoError
    from transformers.utils.hub import cached_file

    for file in ("config.json", ADAPTER_CONFIG):
        try:
            path = cached_file(name, file, revision=revision or None)
        except (OSError, ValueError) as error:
            if isinstance(error.__cause__, GatedRepoError):
                raise InputError(f"model {name} is gated: accept its terms, then log in") from error
            continue
        if path:
            return Path(path).parent.name  # The hub's cache names each snapshot by its commit.
    what = f"it at revision {revision!r}" if revision else "it"
    raise InputError(
        f"unknown model {name!r}: it is no folder here, and the Hugging Face Hub "
        f"does not have {what} or cannot be reached"
    )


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
