"""Names like vllm:NAME@URL, and the keys that go with them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from cobeam.reasoning.errors import InputError

KEYS_VARIABLE = "COBEAM_API_KEYS"

_NAME = re.compile(r"(vllm|sglang|openai):(.+?)@(https?://\S+)")


@dataclass(frozen=True)
class Address:
    dialect: str
    model: str
    url: str
    key: str | None = field(repr=False)


def is_served(name: str) -> bool:
    return name.startswith(("vllm:", "sglang:", "openai:")) or "://" in name


def is_endpoint(name: str) -> bool:
    """Say whether a model is behind an OpenAI-compatible API, which only chats."""
    return name.startswith("openai:")


def parse_address(name: str) -> Address:
    """Parse a server's model name. No error repeats it, as it may hold a password."""
    form = (
        "a server's model is named vllm:NAME@http://HOST:PORT, sglang:NAME@... or openai:NAME@..."
    )
    if not (parts := _NAME.fullmatch(name)):
        raise InputError(form)
    try:
        url = urlsplit(parts[3])
        valid = url.hostname and url.port != 0
    except ValueError:
        raise InputError(form) from None
    if not valid:
        raise InputError(form)
    if "@" in parts[3] or url.query or url.fragment:
        raise InputError(
            "a model's name is stored and shown, so its URL cannot hold a password or a query; "
            f"put the key in {KEYS_VARIABLE} as HOST:PORT=KEY"
        )
    keys, base = _keys(), parts[3].rstrip("/")
    key = keys.get(url.netloc.lower()) or keys.get(_host_and_port(url))
    if not is_endpoint(name):
        return Address(parts[1], parts[2], base.removesuffix("/v1"), key)
    if not key and _is_openais_own(url):
        key = os.environ.get("OPENAI_API_KEY", "").strip() or None
        if key and not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY has characters that no key has")
    return Address(parts[1], parts[2], base if url.path.strip("/") else f"{base}/v1", key)


def _is_openais_own(url: SplitResult) -> bool:
    """Say whether this is the server that OPENAI_API_KEY was set for."""
    with suppress(ValueError):
        own = urlsplit(os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com")
        return (url.scheme, _host_and_port(url)) == (own.scheme, _host_and_port(own))
    return False


def _host_and_port(url: SplitResult) -> str:
    return f"{url.hostname}:{url.port or (443 if url.scheme == 'https' else 80)}"


def _keys() -> dict[str, str]:
    """Read the keys by host, since whoever submits a run chooses a worker's server."""
    entries = [entry.partition("=") for entry in os.environ.get(KEYS_VARIABLE, "").split()]
    if not all(key and key.isascii() and key.isprintable() for _, _, key in entries):
        raise InputError(f"{KEYS_VARIABLE} takes HOST:PORT=KEY entries, separated by spaces")
    return {host.lower(): key for host, _, key in entries}
