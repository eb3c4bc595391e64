"""A run as the user asks for it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError, unknown
from cobeam.scheduler.datasets.layout import Layout

DTYPES = ("float32", "bfloat16", "float16", "int8")
DEVICE = re.compile(r"cpu|cuda(:(0|[1-9]\d?)(,(0|[1-9]\d?))*)?")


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
    rows: Sequence[object] | None = None  # Questions or records, in place of a file's.

    def __post_init__(self) -> None:
        if self.device is not None:
            check_device(self.device)
        if self.dtype not in (None, *DTYPES):
            raise unknown("dtype", str(self.dtype), DTYPES)
        if self.offset < 0 or (self.limit is not None and self.limit < 1):
            raise InputError("limit must be at least 1, and offset at least 0")
        if not (0 <= self.seed < 2**63 and abs(self.priority) <= 1000):
            raise InputError("seed must be from 0 to 2**63 - 1, and priority from -1000 to 1000")


def one_question(question: str, answer: object, kind: Kind | None) -> dict[str, Any]:
    """Give the fields of a spec that stand for a dataset of one problem."""
    row = {"question": question, "answer": answer}
    return {"dataset": "ask", "rows": [row], "layout": Layout(kind=kind)}


def check_device(device: str) -> str:
    if not DEVICE.fullmatch(device):
        raise InputError(f"unknown device {device!r}; use cpu, cuda, cuda:N or cuda:N,M")
    return device


def split_placement(text: str) -> tuple[str, str | None]:
    name, _, device = text.rpartition("@")
    return (name, device) if name and DEVICE.fullmatch(device) else (text, None)
