"""Names like vllm:NAME@URL, and the keys that go with them."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cobeam.reasoning.errors import InputError

KEYS_VARIABLE = "COBEAM_API_KEYS"

_NAME = re.compile(r"(vllm|sglang):(.+?)@(https?://\S+)")


@dataclass(frozen=True)
class Address:
    dialect: str
    model: str
    url: str
    key: str | None = field(repr=False)


def is_served(name: str) -> bool:
    return name.startswith(("vllm:", "sglang:")) or "://" in name


def parse_address(name: str) -> Address:
    """Parse a server's model name. No error repeats it, as it may hold a password."""
    form = "a server's model is named vllm:NAME@http://HOST:PORT, or sglang:NAME@..."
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
    base = parts[3].rstrip("/").removesuffix("/v1")
    return Address(parts[1], parts[2], base, _keys().get(url.netloc.lower()))


def _keys() -> dict[str, str]:
    """Read the keys by host, since whoever submits a run chooses a worker's server."""
    entries = [entry.partition("=") for entry in os.environ.get(KEYS_VARIABLE, "").split()]
    if not all(key and key.isascii() and key.isprintable() for _, _, key in entries):
        raise InputError(f"{KEYS_VARIABLE} takes HOST:PORT=KEY entries, separated by spaces")
    return {host.lower(): key for host, _, key in entries}
