"""SGLang, through its native endpoint, which keeps a prefix cached while it scores."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from cobeam.reasoning.models import Ending, Sampling
from cobeam.scheduler.models.servers.http import ServerError
from cobeam.scheduler.models.servers.server import (
    NEUTRAL_SAMPLING,
    UNEXPECTED_REPLY,
    Chunk,
    Server,
    align_pieces,
    confidence,
)

log = logging.getLogger(__name__)


class Sglang(Server):
    _reserved_tokens = 7  # An input must be shorter than the context less 6.
    _has_model_info = True
    _ignores_seeds = False
    _tempers: bool | None = None

    async def probe(self) -> None:
        await super().probe()
        self._has_model_info = "model_path" in self.identity["reports"]
        with suppress(*UNEXPECTED_REPLY):
            settings = await self.http.request("/server_info")
            self._ignores_seeds = not settings["enable_deterministic_inference"]

    async def complete(
        self, tokens: list[int], sampling: Sampling, extra_seconds: float = 0
    ) -> Chunk:
        if sampling.temperature and self._ignores_seeds:
            _warn_of_seeds(self.http.url)
        reply = await self._generate(tokens, sampling, extra_seconds)
        about, top_k = reply["meta_info"], sampling.confidence_top_k
        reason, text = about["finish_reason"], reply["text"]
        written = about["output_token_logprobs"]  # Of (log-probability, id, text).
        ending: Ending = "length"
        if reason["type"] == "stop":
            ending = "stop" if isinstance(reason["matched"], str) else "eos"
        elif reason["type"] != "length":
            raise ServerError(f"{self.http.url} ended a sample with {reason['type']!r}")
        if ending == "eos":
            text, written = text.removesuffix(written[-1][2]), written[:-1]
        token_ids = [token_id for _, token_id, _ in written]
        tops = about["output_top_logprobs"][: len(written)] if top_k else []
        if tops and sampling.temperature not in (0, 1) and await self._tempers_tops(tokens):
            scored = await self._read([*tokens, *token_ids], len(tokens), top_k)
            tops = scored["input_top_logprobs"][1:]
        return Chunk(
            text,
            token_ids,
            align_pieces([piece for _, _, piece in written], text),
            [confidence([log_prob for log_prob, *_ in top], top_k) for top in tops],
            ending,
        )

    async def _generate(self, tokens: list[int], sampling: Sampling, extra_seconds: float) -> Any:
        body = {
            "input_ids": tokens,
            "sampling_params": {
                **NEUTRAL_SAMPLING,
                "max_new_tokens": sampling.max_tokens,
                "temperature": sampling.temperature,
                "top_p": sampling.top_p,
                "sampling_seed": sampling.seed % 2**31,
                "stop": list(sampling.stop),
                "stop_token_ids": self._turn_ends,
                "no_stop_trim": True,
            },
            "return_logprob": True,
            "top_logprobs_num": sampling.confidence_top_k,
            "return_text_in_logprobs": True,
        }
        return await self.http.request("/generate", body, extra_seconds=extra_seconds)

    async def _tempers_tops(self, tokens: list[int]) -> bool:
        """Find out whether a sample's log-probabilities come after its temperature.

        They do unless the server was started with SGLANG_RETURN_ORIGINAL_LOGPROB.
        """

        async def spread(temperature: float) -> float:
            sampling = Sampling(1, temperature, confidence_top_k=5)
            reply = await self._generate(tokens, sampling, 0)
            log_probs = [each[0] for each in reply["meta_info"]["output_top_logprobs"][0]]
            return float(max(log_probs) - min(log_probs))

        if self._tempers is None:
            self._tempers = await spread(1) >= 1.5 * await spread(2)
        return self._tempers

    async def _reports(self, listing: dict[str, Any]) -> dict[str, object]:
        reports = await super()._reports(listing)
        with suppress(*UNEXPECTED_REPLY):
            info = await self.http.request("/model_info") if self._has_model_info else {}
            reports |= {key: info[key] for key in ("model_path", "weight_version") if key in info}
        return reports

    async def _log_probs(self, tokens: list[int], start: int) -> list[float]:
        scored = await self._read(tokens, start)
        return [log_prob for log_prob, *_ in scored["input_token_logprobs"][1:]]

    async def _read(self, tokens: list[int], start: int, top_k: int = 0) -> Any:
        """Score the tokens from `start` on. Each list in the reply opens with a null."""
        body = {
            "input_ids": tokens,
            "sampling_params": {"max_new_tokens": 0, "temperature": 0},
            "return_logprob": True,
            "logprob_start_len": start - 1,
            "top_logprobs_num": top_k,
        }
        return (await self.http.request("/generate", body))["meta_info"]

    async def _detokenize(self, tokens: Sequence[int]) -> str:
        body = {"model": self._model, "tokens": list(tokens), "skip_special_tokens": False}
        return str((await self.http.request("/detokenize", body))["text"])


@cache
def _warn_of_seeds(url: str) -> None:
    log.warning(
        "%s ignores seeds, so its samples cannot be repeated; "
        "start it with --enable-deterministic-inference",
        url,
    )
