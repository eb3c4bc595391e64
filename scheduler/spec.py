"""A run as the user asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cobeam.scheduler.datasets.layout import Layout


@dataclass(frozen=True)
class RunSpec:
    dataset: str | None
    method: str
    models: Sequence[str] = ()
    traces_from: str | None = None
    unseen_by: str | None = None
    name: str | None = None
    copy: Path | None = None
    layout: Layout = field(default_factory=Layout)
    limit: int | None = None
    offset: int = 0
    seed: int = 0
    settings: Mapping[str, object] = field(default_factory=dict)
    device: str | None = None
    dtype: str | None = None
    priority: int = 0
