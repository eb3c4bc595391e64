"""Loads a model's weights."""

import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from transformers import (
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
)
from transformers.utils.logging import disable_progress_bar

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.checkpoints import ModelKind, loading, open_checkpoint
from cobeam.worker.engine.network import Network
from cobeam.worker.judge.classifier import Classifier
from cobeam.worker.placement import allowed_cards, place
from cobeam.worker.specialists.pair_ranker import PairRanker, PairRankerModel
from cobeam.worker.specialists.process_rewards import QwenRewardModel, reward_network
from cobeam.worker.specialists.rewriter import Rewriter

log = logging.getLogger(__name__)

Local = Network | Classifier | PairRanker | Rewriter

_KINDS: dict[ModelKind, tuple[Any, Any]] = {
    "causal language model": (AutoModelForCausalLM, Network),
    "classifier": (AutoModelForSequenceClassification, Classifier),
    "process reward model": (QwenRewardModel, reward_network),
    "pair ranker": (PairRankerModel, PairRanker),
    "sequence-to-sequence model": (AutoModelForSeq2SeqLM, Rewriter),
}


def load_local(
    name: str, revision: str, device: str | None, dtype: str | None, *, trusted: bool
) -> Local:
    if not sys.stderr.isatty():
        disable_progress_bar()
    allowed_cards(device)  # A device that is not there is no fault of the model's.
    checkpoint = open_checkpoint(name, revision, trusted=trusted)
    if checkpoint.tokenizer is None:
        raise InputError(f"model {name} runs code of its own, which takes --trust-remote-code")
    loader, holder = _KINDS[checkpoint.kind]
    with loading(name):
        where = place(checkpoint, device, dtype)
        log.info("loading %s on %s in %s", name, where["device_map"], where["dtype"])
        model, report = loader.from_pretrained(
            **checkpoint.source, **where, output_loading_info=True
        )
        # transformers fills missing weights at random, and the answers would be noise.
        if missing := report["missing_keys"]:
            raise InputError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        # Checking a model starts OpenMP threads, which end with the thread that did so.
        # With more of them than cores, the engine's would sleep and wake at every operation.
        with ThreadPoolExecutor(1) as thread:
            preparing = thread.submit(holder, name, model, checkpoint.tokenizer, checkpoint.context)
            loaded: Local = preparing.result()
        return loaded
