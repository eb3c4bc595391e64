"""Models that a vLLM or SGLang server holds."""

from cobeam.scheduler.models.servers.address import is_served, parse_address
from cobeam.scheduler.models.servers.http import Link, Patience
from cobeam.scheduler.models.servers.server import Server
from cobeam.scheduler.models.servers.sglang import Sglang
from cobeam.scheduler.models.servers.vllm import Vllm

__all__ = ["Patience", "Server", "connect", "is_served"]


def connect(name: str, patience: Patience) -> Server:
    """Find out what the server can do. A server that is down is reported at once."""
    address = parse_address(name)
    server = {"vllm": Vllm, "sglang": Sglang}[address.dialect](
        name, address.model, Link(address, patience)
    )
    try:
        server.link.submit(server.introduce()).result()
    except BaseException:
        server.link.close()
        raise
    return server
