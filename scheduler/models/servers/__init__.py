"""Models that a vLLM or SGLang server holds."""

from cobeam.scheduler.models.servers.address import is_served, parse_address
from cobeam.scheduler.models.servers.http import HttpClient, RequestLimits
from cobeam.scheduler.models.servers.server import Server
from cobeam.scheduler.models.servers.sglang import Sglang
from cobeam.scheduler.models.servers.vllm import Vllm

__all__ = ["RequestLimits", "Server", "connect", "is_served"]


def connect(name: str, limits: RequestLimits) -> Server:
    """Find out what the server can do. A server that is down is reported at once."""
    address = parse_address(name)
    server = {"vllm": Vllm, "sglang": Sglang}[address.dialect](
        name, address.model, HttpClient(address, limits)
    )
    try:
        server.http.submit(server.probe()).result()
    except BaseException:
        server.http.close()
        raise
    return server
