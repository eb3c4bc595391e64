"""How a worker is set up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cobeam.scheduler.models.servers import RequestLimits


@dataclass(frozen=True)
class WorkerOptions:
    models: Mapping[str, str | None] = field(default_factory=dict)  # To its device. Empty: any.
    in_flight: int = 16
    cache_bytes: int | None = None
    trust_remote_code: bool = False
    request_limits: RequestLimits = field(default_factory=RequestLimits)
    lease_seconds: float = 30.0
    stall_seconds: float = 600.0  # An engine step that takes longer is taken to hang.
