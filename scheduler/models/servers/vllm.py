"""vLLM, through its completions endpoint."""

from collections.abc import Sequence

from cobeam.reasoning.models import Ending, Sampling
from cobeam.scheduler.models.servers.http import ServerError
from cobeam.scheduler.models.servers.server import (
    NEUTRAL_SAMPLING,
    Chunk,
    Server,
    align_pieces,
    confidence,
)


class Vllm(Server):
    _reserved_tokens = 2  # It wants room for a token after those that it scores.

    async def complete(
        self, tokens: list[int], sampling: Sampling, extra_seconds: float = 0
    ) -> Chunk:
        top_k = sampling.confidence_top_k
        body = {
            **NEUTRAL_SAMPLING,
            "model": self._model,
            "prompt": tokens,
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": sampling.seed,
            "stop": list(sampling.stop),
            "stop_token_ids": self._turn_ends,
            "include_stop_str_in_output": True,
            "return_token_ids": True,
            "logprobs": top_k if top_k or sampling.halt else None,
            # The top log-probabilities are keyed by token, and two tokens can have one text.
            "return_tokens_as_token_ids": bool(top_k),
        }
        reply = await self.http.request("/v1/completions", body, extra_seconds=extra_seconds)
        (choice,) = reply["choices"]
        token_ids, details = choice["token_ids"], choice.get("logprobs") or {}
        ending: Ending = "length"
        if choice["finish_reason"] == "stop":
            ending = "stop" if isinstance(choice.get("stop_reason"), str) else "eos"
        elif choice["finish_reason"] != "length":
            raise ServerError(f"{self.http.url} ended a sample with {choice['finish_reason']!r}")
        count = len(token_ids) - (ending == "eos")
        tops = details["top_logprobs"][:count] if top_k else []
        pieces = details["tokens"][:count] if details and not top_k else [""] * count
        text = choice["text"]
        if ending == "eos":  # It would keep the end-of-text token's spelling, as a stop string.
            text = await self.decode([*tokens, *token_ids[:count]], len(tokens))
        return Chunk(
            text,
            token_ids[:count],
            align_pieces(pieces, text),
            [confidence(list(top.values()), top_k) for top in tops],
            ending,
        )

    async def _log_probs(self, tokens: list[int], start: int) -> list[float]:
        body = {
            "model": self._model,
            "prompt": tokens,
            "max_tokens": 0,
            "echo": True,
            "logprobs": 1,
        }
        (choice,) = (await self.http.request("/v1/completions", body))["choices"]
        return list(choice["logprobs"]["token_logprobs"][start : len(tokens)])

    async def _detokenize(self, tokens: Sequence[int]) -> str:
        body = {"model": self._model, "tokens": list(tokens)}
        return str((await self.http.request("/detokenize", body))["prompt"])
