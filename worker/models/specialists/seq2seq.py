"""An encoder-decoder model, such as LLM-Blender's fuser."""

import re
from typing import Any

from transformers import GenerationConfig

from cobeam.reasoning.tokens import BROKEN
from cobeam.worker.models.specialists.roles import StandaloneModel

# As LLM-Blender runs its fuser.
_BEAMS, _CANDIDATE_TOKENS, _ALL_TOKENS = 4, 128, 1024
_CANDIDATE = re.compile(r"(<extra_id_\d+>:)(.*?)(?=</s>)", re.S)


class Seq2SeqModel(StandaloneModel):
    path = "seq2seq"

    def __init__(self, name: str, model: Any, tokenizer: Any, context: int) -> None:
        super().__init__(name, model, tokenizer, context)
        # Its own generation config may set penalties or a least length, which no run records.
        own = ("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id")
        tokens = {key: getattr(model.generation_config, key) for key in own}
        model.generation_config = GenerationConfig(num_beams=_BEAMS, do_sample=False, **tokens)

    def _answer(self, text: str, max_tokens: int) -> list[Any]:
        """Give the reply, all tokens, those written and the ending."""
        text = _CANDIDATE.sub(lambda found: found[1] + self._shorten(found[2]), text)
        limits = {"truncation": True, "max_length": _ALL_TOKENS, "add_special_tokens": False}
        inputs = self._tokenizer(text, return_tensors="pt", **limits).to(self.model.device)
        output = self.model.generate(**inputs, max_new_tokens=max_tokens)
        written = output[0, 1:].tolist()  # The decoder starts from a token that it is given.
        ending = "eos" if written[-1] == self._tokenizer.eos_token_id else "length"
        reply = self._tokenizer.decode(written, skip_special_tokens=True).replace("\0", "")
        return [reply, inputs.input_ids.numel() + len(written), len(written), ending]

    def _shorten(self, candidate: str) -> str:
        tokens = self._tokenizer.encode(candidate, add_special_tokens=False, verbose=False)
        if len(tokens) <= _CANDIDATE_TOKENS:
            return candidate
        return f"{self._tokenizer.decode(tokens[:_CANDIDATE_TOKENS]).rstrip(BROKEN)}..."
