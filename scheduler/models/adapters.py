"""Finds a model's PEFT adapter, and the base model that it belongs on."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.models.folders import ADAPTER_CONFIG, ADAPTER_FOLDERS, model_folder

_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class Adapter:
    source: dict[str, Any]  # Arguments with which PEFT loads exactly this revision.
    base: str | None  # None if the base weights lie beside it.
    has_tokenizer: bool


def find_adapter(name: str, revision: str) -> Adapter | None:
    """Look in a model's folder or hub repository, and in the subfolder that verl writes."""
    from transformers.utils.hub import cached_file

    folder = model_folder(name)
    place = {"model_id": str(folder)} if folder else {"model_id": name, "revision": revision}

    def find(file: str, subfolder: str = "") -> str | None:
        quietly = ("gated_repo", "missing_entries", "connection_errors")
        options: dict[str, Any] = {f"_raise_exceptions_for_{fault}": False for fault in quietly}
        return cached_file(
            place["model_id"], file, subfolder=subfolder, revision=revision, **options
        )

    found = {each: path for each in ADAPTER_FOLDERS if (path := find(ADAPTER_CONFIG, each))}
    if not found:
        return None
    if len(found) > 1:
        raise InputError(f"it has two adapters, one of them in {ADAPTER_FOLDERS[1]}; remove one")
    ((subfolder, path),) = found.items()
    config = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    _check(config)
    if folder:
        is_beside = any(any(folder.glob(pattern)) for pattern in _WEIGHTS)
    else:
        is_beside = bool(subfolder)
    base = None if is_beside else _base_of(config, folder)
    source = place | ({"subfolder": subfolder} if subfolder else {})
    return Adapter(source, base, has_tokenizer=bool(find("tokenizer_config.json")))


def _check(config: dict[str, Any]) -> None:
    if config.get("lora_alpha") == 0:  # Some versions of verl write this.
        raise InputError(
            f"its {ADAPTER_CONFIG} has a lora_alpha of 0, with which the adapter would do nothing; "
            "put in the value that it was trained with"
        )
    if "num_virtual_tokens" in config or config.get("alora_invocation_tokens"):
        raise InputError(f"its {config.get('peft_type')} adapter cannot be merged into weights")
    if (task := config.get("task_type")) not in (None, "CAUSAL_LM"):
        raise InputError(f"its adapter is for {task}, not for a causal language model")


def _base_of(config: dict[str, Any], folder: Path | None) -> str:
    """Name the base. A relative path began where the adapter was trained, above its folder."""
    parents = list(folder.resolve().parents) if folder else []
    if not (base := str(config.get("base_model_name_or_path") or "")):
        if parents and folder and folder.resolve().name == ADAPTER_FOLDERS[1]:
            return str(parents[0])
        raise InputError(f"its {ADAPTER_CONFIG} names no base_model_name_or_path")
    beside = (parent / base for parent in parents)
    return next(
        (os.path.normpath(path) for path in beside if (path / "config.json").is_file()), base
    )
