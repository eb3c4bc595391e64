"""A sequence classifier that reads two traces at once."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import astuple
from hashlib import blake2b
from itertools import islice
from threading import Lock
from typing import Any

import torch
from transformers import PreTrainedModel

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.models import Comparison

Pair = tuple[str, str]

_BATCH = 32
_REMEMBERED = 2**17


class Classifier:
    path = "classifier"

    def __init__(self, name: str, model: PreTrainedModel, tokenizer: Any, context: int) -> None:
        self.name, self.model, self.tokenizer = name, model.eval(), tokenizer
        self.context = min(context, tokenizer.model_max_length)
        tokenizer.truncation_side = "left"  # A trace's latest reasoning says most about its answer.
        self._same = (model.config.label2id or {}).get("same", 1)
        self._lock = Lock()
        # The arms of an experiment replay the same pairs over and over.
        self._verdicts: OrderedDict[bytes, Comparison] = OrderedDict()

    def encode(self, pairs: Sequence[Pair]) -> Any:
        firsts, seconds = map(list, zip(*pairs, strict=True))
        limits = {"truncation": True, "max_length": self.context, "padding": True}
        return self.tokenizer(firsts, seconds, **limits, return_tensors="pt").to(self.model.device)

    def answer(self, pairs: Sequence[Pair]) -> tuple[list[list[Any]], Cost]:
        """Give each pair's comparison as a list, and the cost of what was really computed."""
        keys = [blake2b(repr(pair).encode(), digest_size=16).digest() for pair in pairs]
        with self._lock:
            started = time.perf_counter()
            new = {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in self._verdicts}
            pending = iter(new)
            while batch := list(islice(pending, _BATCH)):
                self._verdicts.update(zip(batch, self._judge([new[k] for k in batch]), strict=True))
            found = [list(astuple(self._verdicts[key])) for key in keys]
            computed = sum(self._verdicts[key].tokens for key in new)
            while len(self._verdicts) > _REMEMBERED:
                self._verdicts.popitem(last=False)
            return found, Cost(computed_tokens=computed, seconds=time.perf_counter() - started)

    @torch.inference_mode()
    def _judge(self, pairs: Sequence[Pair]) -> list[Comparison]:
        inputs = self.encode(pairs)
        chances = self.model(**inputs).logits.float().softmax(-1)[:, self._same].tolist()
        lengths = inputs.attention_mask.sum(-1).tolist()
        uncut = self.tokenizer(*map(list, zip(*pairs, strict=True)), verbose=False).input_ids
        return [
            Comparison(chance, length, cut=len(tokens) > length)
            for chance, length, tokens in zip(chances, lengths, uncut, strict=True)
        ]
