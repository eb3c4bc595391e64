"""Models that a server holds: vLLM, SGLang, or any OpenAI-compatible endpoint."""

from collections.abc import Callable

from cobeam.scheduler.models.servers.address import is_endpoint, is_served, parse_address
from cobeam.scheduler.models.servers.endpoint import Endpoint
from cobeam.scheduler.models.servers.http import HttpClient, RequestLimits
from cobeam.scheduler.models.servers.server import Server
from cobeam.scheduler.models.servers.sglang import Sglang
from cobeam.scheduler.models.servers.vllm import Vllm

__all__ = ["Endpoint", "RequestLimits", "Served", "Server", "connect", "is_endpoint", "is_served"]

Served = Server | Endpoint
_DIALECTS: dict[str, Callable[..., Served]] = {"vllm": Vllm, "sglang": Sglang, "openai": Endpoint}


def connect(name: str, limits: RequestLimits) -> Served:
    """Find out what the server can do. A server that is down is reported at once."""
    address = parse_address(name)
    server = _DIALECTS[address.dialect](name, address.model, HttpClient(address, limits))
    try:
        server.http.submit(server.probe()).result()
    except BaseException:
        server.http.close()
        raise
    return server
