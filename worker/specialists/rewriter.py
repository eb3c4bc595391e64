"""An encoder-decoder model, such as LLM-Blender's fuser."""

import time
from collections.abc import Sequence
from threading import Lock
from typing import Any

from cobeam.reasoning.cost import Cost


class Rewriter:
    path = "seq2seq"

    def __init__(self, name: str, model: Any, tokenizer: Any, _context: int) -> None:
        self.name, self.model, self._tokenizer = name, model.eval(), tokenizer
        self._lock = Lock()

    def answer(self, requests: Sequence[tuple[str, int]]) -> tuple[list[list[Any]], Cost]:
        """For each text and limit: the greedy reply, all tokens, those written, and the ending."""
        with self._lock:
            started = time.perf_counter()
            found = [self._rewrite(*request) for request in requests]
            seconds = time.perf_counter() - started
        return found, Cost(computed_tokens=sum(each[1] for each in found), seconds=seconds)

    def _rewrite(self, text: str, max_tokens: int) -> list[Any]:
        inputs = self._tokenizer(text, return_tensors="pt", verbose=False).to(self.model.device)
        output = self.model.generate(
            **inputs, do_sample=False, num_beams=1, max_new_tokens=max_tokens
        )
        written = output[0, 1:].tolist()  # The decoder starts from a token that it is given.
        ending = "eos" if written[-1] == self._tokenizer.eos_token_id else "length"
        reply = self._tokenizer.decode(written, skip_special_tokens=True).replace("\0", "")
        return [reply, inputs.input_ids.numel() + len(written), len(written), ending]
