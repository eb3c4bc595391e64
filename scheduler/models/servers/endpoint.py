"""An OpenAI-compatible API. It needs only /models and /chat/completions, and only chats.

Such servers differ in the parameters that they take, and say so only by refusing one. So each is
sent until it has been refused. `n` and `stop` are never sent: many refuse or ignore them.
"""

import logging
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from cobeam.reasoning.errors import InputError, first_line, unknown
from cobeam.reasoning.models import Ending, Sampling
from cobeam.reasoning.prompts import Turn, as_messages
from cobeam.reasoning.tokens import storable
from cobeam.scheduler.models.servers.http import BadRequestError, HttpClient, ServerError
from cobeam.scheduler.models.servers.server import MALFORMED_REPLY, UNEXPECTED_REPLY

log = logging.getLogger(__name__)

# Both are sent, since a server that ignores the one would write without a limit.
_LIMITS = ("max_completion_tokens", "max_tokens")
_OUT_OF_RANGE = re.compile(
    r"too large|at most|less than|exceed|range|maximum|<=|must be between", re.I
)
_USUAL_TOKENS, _SECONDS_A_TOKEN, _MOST_EXTRA_SECONDS = 256, 0.5, 3600
_BYTES_A_TOKEN = 4


class Reply(NamedTuple):
    text: str  # With any reasoning first, between <think> and </think>.
    tokens: int
    ending: Ending
    prompt_tokens: int
    remarks: list[str]  # What the server did not do as it was asked.


class Endpoint:
    context = sys.maxsize  # Few say, and each keeps to its own.
    revision: str

    def __init__(self, name: str, model: str, http: HttpClient) -> None:
        self.name, self.http, self._model = name, http, model
        self.always_thinks = False  # It has spent a short reply's whole limit on thinking.
        self._refused: set[str] = set()
        self._too_high = sys.maxsize  # The least limit that was over the model's own.

    async def probe(self) -> None:
        try:
            listed = await self.http.request("/models", patient=False)
            entries = listed if isinstance(listed, list) else listed["data"]
            # Gemini and Ollama list a longer name than they need.
            known = {
                name: entry
                for entry in entries
                for name in (
                    entry["id"],
                    entry["id"].removeprefix("models/").removesuffix(":latest"),
                )
            }
        except (*UNEXPECTED_REPLY, AttributeError) as error:
            cause = first_line(error) if isinstance(error, ServerError) else "an unexpected reply"
            raise InputError(f"cannot use {self.name}: {cause}") from error
        if self._model not in known:
            raise unknown(f"model of {self.http.url}", self._model, known)
        self.revision = f"served:{known[self._model].get('root') or self._model}"

    async def reply(
        self,
        turns: Sequence[Turn],
        sampling: Sampling,
        variables: Mapping[str, Any],
        sending: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> Reply:
        """Get one reply. `variables` are for the chat template, where the server has one."""
        wanted = _parameters(sampling, variables)
        longer = (sampling.max_tokens - _USUAL_TOKENS) * _SECONDS_A_TOKEN
        options: dict[str, Any] = {"sending": sending}
        options["extra_seconds"] = min(max(0, longer), _MOST_EXTRA_SECONDS)
        too_high, blamed = sampling.max_tokens >= self._too_high, set[str]()
        while True:
            left_out = self._refused.union(blamed, _LIMITS if too_high else ())
            sent = {key: value for key, value in wanted.items() if key not in left_out}
            body = {"model": self._model, "messages": as_messages(turns), **sent}
            try:
                found = await self.http.request("/chat/completions", body, **options)
                break
            except BadRequestError as error:
                culprit, out_of_range = (
                    _blame(error.detail, sent),
                    _OUT_OF_RANGE.search(error.detail),
                )
                of_context = "context" in error.detail.lower()
                if not too_high and out_of_range and (of_context or culprit in _LIMITS):
                    too_high = True  # So the server's own limit is the lower one.
                    if not of_context:
                        self._too_high = min(self._too_high, sampling.max_tokens)
                elif culprit is None or out_of_range or sent.keys() & _LIMITS == {culprit}:
                    raise
                else:
                    blamed.add(culprit)
        # Only now is it sure, since an error may quote the whole request.
        for parameter in blamed - self._refused:
            self._refused.add(parameter)
            if _matters(parameter, variables):
                log.warning("%s does not take %s, and goes on without it", self.name, parameter)
        ignored = [key for key in wanted if key in self._refused and _matters(key, variables)]
        try:
            return _read(found, turns, [f"it does not take {key}" for key in ignored])
        except (*MALFORMED_REPLY, AttributeError) as error:
            raise ServerError(f"{self.http.url} gave an unexpected reply") from error


def _parameters(sampling: Sampling, variables: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(_LIMITS, sampling.max_tokens)
    found["temperature"] = sampling.temperature
    if sampling.temperature:
        found |= {"top_p": sampling.top_p, "seed": sampling.seed % 2**31}
    if variables:
        found["chat_template_kwargs"] = variables
    no_thinking = "none" if variables.get("enable_thinking") is False else None
    if effort := variables.get("reasoning_effort") or no_thinking:
        found["reasoning_effort"] = effort
    return found


def _matters(parameter: str, variables: Mapping[str, Any]) -> bool:
    """Say whether a reply differs without it. The limit and thinking are each said in two ways."""
    if parameter == "chat_template_kwargs":
        return variables.keys() != {"reasoning_effort"}
    return parameter not in _LIMITS and (parameter != "reasoning_effort" or parameter in variables)


def _blame(detail: str, sent: Collection[str]) -> str | None:
    """Find the parameter that an error names in its own field, or else first."""
    names = "|".join(sent) or "(?!)"
    named = re.search(rf'"param": ?"({names})"', detail) or re.search(rf"\b({names})\b", detail)
    return named[1] if named else None


def _read(found: Any, turns: Sequence[Turn], remarks: list[str]) -> Reply:
    choice = found["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    if reason == "error":
        raise ValueError(reason)
    text, reasoning = _text(message.get("content")), message.get("reasoning_content")
    reasoning = _text(reasoning or message.get("reasoning"))
    if refusal := message.get("refusal"):
        text, remarks = "", [*remarks, f"it refused: {_text(refusal)}"]
    elif reason == "content_filter":
        remarks.append("its content filter cut the reply")
    elif not text.strip() and reason != "length":
        remarks.append("its reply is empty")
    ending: Ending = "length" if reason in ("length", "content_filter") else "eos"
    if reasoning:
        closing = "\n</think>\n\n" if text or ending == "eos" else ""
        text = f"<think>\n{reasoning.strip()}{closing}{text}"

    usage = found.get("usage") or {}
    if usage.get("completion_tokens") is None:
        remarks.append("it reports no usage, so its tokens are estimated")
        asked = estimate_tokens("".join(said for _, said in turns))
        return Reply(text, estimate_tokens(text), ending, asked, remarks)
    # Some count reasoning in the total alone.
    asked = int(usage.get("prompt_tokens") or 0)
    rest = int(usage.get("total_tokens") or 0) - asked if asked else 0
    return Reply(text, max(int(usage["completion_tokens"]), rest), ending, asked, remarks)


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode()) // _BYTES_A_TOKEN)


def _text(content: Any) -> str:
    """Read a text, or the text parts of a list, so that it can be stored."""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return storable((content or "").encode(errors="replace").decode())
