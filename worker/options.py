"""How a worker, and the training of a judge, are set up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cobeam.scheduler.models.servers import RequestLimits


@dataclass(frozen=True)
class WorkerOptions:
    models: Mapping[str, str | None] = field(default_factory=dict)  # To its device. Empty: any.
    in_flight: int | None = None  # None sizes it by the devices and their caches.
    cache_gb: float | None = None
    trust_remote_code: bool = False
    server_requests: int = RequestLimits.concurrency
    server_seconds: float = RequestLimits.seconds
    lease_seconds: float = 30.0
    stall_seconds: float = 600.0  # An engine step that takes longer is taken to hang.


@dataclass(frozen=True)
class TrainingOptions:
    base: str = "sentence-transformers/all-MiniLM-L6-v2"
    holdout: float = 0.25
    pairs_per_problem: int = 64
    epochs: int = 2
    batch_size: int = 16
    learning_rate: float = 1e-4
    max_tokens: int = 512
    focal_gamma: float = 2.0
    focal_alpha: float = 0.5
    seed: int = 0
    device: str | None = None
