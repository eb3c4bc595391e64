"""The models that a worker has in memory."""

import gc
import logging
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification
from transformers.utils.logging import disable_progress_bar

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.checkpoints import loading, open_checkpoint
from cobeam.storage.runs import Ensemble
from cobeam.worker.engine.devices import default_dtype, resolve_device
from cobeam.worker.engine.network import Network
from cobeam.worker.judge.classifier import Classifier

log = logging.getLogger(__name__)


class _Copy(NamedTuple):
    name: str
    revision: str
    device: torch.device
    dtype: str


class Shelf:
    def __init__(self, pinned: Mapping[str, str | None]) -> None:
        """`pinned` models stay loaded, on the device given; others leave when not needed."""
        self._pinned = pinned
        self._loaded: dict[_Copy, Network | Classifier] = {}

    def preload(self) -> None:
        revisions = {name: open_checkpoint(name).revision for name in self._pinned}
        self.load(Ensemble(revisions, device=None, dtype=None))

    def load(self, ensemble: Ensemble) -> list[Network | Classifier]:
        wanted = []
        for name, revision in ensemble.revisions.items():
            device = resolve_device(self._pinned.get(name) or ensemble.device)
            wanted.append(_Copy(name, revision, device, ensemble.dtype or default_dtype(device)))
        spared = self._pinned.keys() - ensemble.revisions.keys()
        self._loaded = {c: n for c, n in self._loaded.items() if c in wanted or c.name in spared}
        gc.collect()  # Models hold reference cycles, and the old must go before the new come.
        for copy in wanted:
            if copy not in self._loaded:
                self._loaded[copy] = _load(copy)
        return [self._loaded[copy] for copy in wanted]


def _load(copy: _Copy) -> Network | Classifier:
    log.info("loading %s on %s in %s", copy.name, copy.device, copy.dtype)
    if not sys.stderr.isatty():
        disable_progress_bar()
    checkpoint = open_checkpoint(copy.name, copy.revision)
    loader: Any = (
        AutoModelForSequenceClassification if checkpoint.is_classifier else AutoModelForCausalLM
    )
    with loading(copy.name):
        model, report = loader.from_pretrained(
            **checkpoint.source, dtype=copy.dtype, device_map=copy.device, output_loading_info=True
        )
        # transformers fills missing weights at random, and the answers would be noise.
        if missing := report["missing_keys"]:
            raise InputError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        holder = Classifier if checkpoint.is_classifier else Network
        return holder(copy.name, model, checkpoint.tokenizer, checkpoint.context)
