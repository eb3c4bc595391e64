"""SGLang, through its native endpoint, which keeps a prefix cached while it scores."""

from collections.abc import Sequence

from cobeam.reasoning.models import Ending, Sampling
from cobeam.scheduler.servers.link import ServerError
from cobeam.scheduler.servers.server import NEUTRAL_SAMPLING, Chunk, Server, confidence


class Sglang(Server):
    async def complete(self, tokens: list[int], sampling: Sampling) -> Chunk:
        top_k = sampling.confidence_top_k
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
            "top_logprobs_num": top_k,
            "return_text_in_logprobs": True,
        }
        reply = await self.link.request("/generate", body)
        about = reply["meta_info"]
        reason, text = about["finish_reason"], reply["text"]
        written = about["output_token_logprobs"]  # Of (log-probability, id, text).
        ending: Ending = "length"
        if reason["type"] == "stop":
            ending = "stop" if isinstance(reason["matched"], str) else "eos"
        elif reason["type"] != "length":
            raise ServerError(f"{self.link.url} ended a sample with {reason['type']!r}")
        if ending == "eos":
            text, written = text.removesuffix(written[-1][2]), written[:-1]
        tops = about["output_top_logprobs"][: len(written)] if top_k else []
        return Chunk(
            text,
            [token_id for _, token_id, _ in written],
            [piece for _, _, piece in written],
            [confidence([log_prob for log_prob, *_ in top], top_k) for top in tops],
            ending,
        )

    async def _log_probs(self, tokens: list[int], start: int) -> list[float]:
        body = {
            "input_ids": tokens,
            "sampling_params": {"max_new_tokens": 0, "temperature": 0},
            "return_logprob": True,
            "logprob_start_len": start - 1,  # The first one that it gives is null.
        }
        about = (await self.link.request("/generate", body))["meta_info"]
        return [log_prob for log_prob, *_ in about["input_token_logprobs"][1:]]

    async def _detokenize(self, tokens: Sequence[int]) -> str:
        body = {"model": self._model, "tokens": list(tokens), "skip_special_tokens": False}
        return str((await self.link.request("/detokenize", body))["text"])
