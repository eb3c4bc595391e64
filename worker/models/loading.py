"""Loads a model's weights."""

import logging
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
)
from transformers.utils.logging import disable_progress_bar

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.models.checkpoints import Checkpoint, ModelKind, loading, open_checkpoint
from cobeam.scheduler.models.folders import folder_revision, locate
from cobeam.worker.engine.loaded_model import LoadedModel
from cobeam.worker.models.hub_kernels import BUILT_IN_KERNELS, needed_kernels
from cobeam.worker.models.judge import Classifier
from cobeam.worker.models.placement import allowed_cards, place
from cobeam.worker.models.specialists.pair_ranker import PairRanker, PairRankerModel
from cobeam.worker.models.specialists.process_rewards import QwenRewardModel, as_language_model
from cobeam.worker.models.specialists.seq2seq import Seq2SeqModel

log = logging.getLogger(__name__)

Local = LoadedModel | Classifier | PairRanker | Seq2SeqModel

_NOT_FOR_TEXT = re.compile(
    r"(?:^|\.)(?:vision_tower|vision_model|visual|audio_tower|multi_modal_projector)\."
)
_KINDS: dict[ModelKind, tuple[Any, Any]] = {
    "causal language model": (AutoModelForCausalLM, LoadedModel),
    "classifier": (AutoModelForSequenceClassification, Classifier),
    "process reward model": (QwenRewardModel, as_language_model),
    "pair ranker": (PairRankerModel, PairRanker),
    "sequence-to-sequence model": (AutoModelForSeq2SeqLM, Seq2SeqModel),
}


def load_local(
    name: str,
    revision: str,
    device: str | None,
    dtype: str | None,
    *,
    trusted: bool,
    path: str | None = None,
) -> Local:
    """Load a model onto its device, check it, and log how it will run."""
    started = time.perf_counter()
    if not sys.stderr.isatty():
        disable_progress_bar()
    allowed_cards(device)  # A device that is not there is no fault of the model's.
    checkpoint = open_checkpoint(locate(name, path), revision, trusted=trusted)
    if checkpoint.tokenizer is None:
        raise InputError(f"model {name} runs code of its own, which takes --trust-remote-code")
    holder = _KINDS[checkpoint.kind][1]
    if holder is LoadedModel:
        holder = partial(LoadedModel, int8=dtype == "int8")
    with loading(name), needed_kernels(checkpoint.config, trusted=trusted):
        where = place(partial(weights_bytes, checkpoint), device, dtype)
        log.info("loading %s on %s in %s", name, where["device_map"], where["dtype"])
        model, report = _loader(checkpoint).from_pretrained(
            **checkpoint.source,
            **where,
            **BUILT_IN_KERNELS,
            config=checkpoint.config,
            output_loading_info=True,
            # With an adapter that it found itself, it would not report on the base's weights.
            adapter_kwargs={"subfolder": "none"} if checkpoint.adapter else None,
        )
        # transformers fills missing weights at random, and the answers would be noise.
        if missing := [key for key in report["missing_keys"] if not _NOT_FOR_TEXT.search(key)]:
            raise InputError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        if checkpoint.adapter:
            from cobeam.worker.models.adapters import merge_adapter  # PEFT is slow to import.

            model = merge_adapter(model, checkpoint.adapter)
        _drop_other_modalities(model)
        if checkpoint.folders:
            _leave_files(model)
            if any(folder_revision(folder) != was for folder, was in checkpoint.folders.items()):
                raise InputError("its files changed while they were read")
        # Checking a model starts OpenMP threads, which end with the thread that did so.
        # With more of them than cores, the engine's would sleep and wake at every operation.
        with ThreadPoolExecutor(1) as thread:
            preparing = thread.submit(holder, name, model, checkpoint.tokenizer, checkpoint.context)
            loaded: Local = preparing.result()
    how = f", {loaded.engine_path}" if isinstance(loaded, LoadedModel) else ""
    log.info("%s is ready after %.0f s%s", name, time.perf_counter() - started, how)
    return loaded


def _loader(checkpoint: Checkpoint) -> Any:
    """Choose the class to load with. Some wrappers' language models can be loaded alone."""
    if checkpoint.kind != "causal language model" or not checkpoint.is_multimodal:
        return _KINDS[checkpoint.kind][0]
    needs_wrapper = type(checkpoint.config) not in MODEL_FOR_CAUSAL_LM_MAPPING
    if checkpoint.adapter:
        from cobeam.worker.models.adapters import adapts_wrapper

        needs_wrapper |= adapts_wrapper(checkpoint.adapter)
    return AutoModelForImageTextToText if needs_wrapper else AutoModelForCausalLM


def _drop_other_modalities(model: torch.nn.Module) -> None:
    for parent in (model, *model.children()):
        for name, _ in list(parent.named_children()):
            if _NOT_FOR_TEXT.search(f"{name}."):
                setattr(parent, name, None)


def _leave_files(model: torch.nn.Module) -> None:
    """Copy the weights that are mapped from their files, which a trainer may overwrite."""
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.is_cpu:
            tensor.data = tensor.data.clone()


def empty_model(checkpoint: Checkpoint) -> Any:
    """Build the model that `load_local` would, from its configuration alone and without weights."""
    loader, config = _loader(checkpoint), deepcopy(checkpoint.config)
    config._attn_implementation = config._experts_implementation = None
    options = {"trust_remote_code": checkpoint.source["trust_remote_code"]}
    if options["trust_remote_code"]:
        options["code_revision"] = checkpoint.source.get("revision")
    with torch.device("meta"):
        is_auto = hasattr(loader, "from_config")
        model = loader.from_config(config, **options) if is_auto else loader(config)
    _drop_other_modalities(model)
    return model


def weights_bytes(checkpoint: Checkpoint, dtype: str) -> int:
    model, size = empty_model(checkpoint), getattr(torch, dtype).itemsize
    inner = _quantised_bytes(checkpoint.config) or size  # The embeddings and the head never are.
    return int(
        sum(p.numel() * (inner if ".layers." in n else size) for n, p in model.named_parameters())
    )


def _quantised_bytes(config: Any) -> float | None:
    """Estimate what one weight of a quantised layer takes, with its share of the scales."""
    if not (scheme := getattr(config, "quantization_config", None)):
        return None
    groups = (group.get("weights") or {} for group in (scheme.get("config_groups") or {}).values())
    bits = scheme.get("bits") or max((each.get("num_bits", 0) for each in groups), default=0)
    has_four = scheme.get("load_in_4bit") or "fp4" in str(scheme.get("quant_method"))
    return (bits or (4 if has_four else 8)) / 8 * 1.125
