"""A linear probe on a writer's hidden states, which says how likely a trace is to be right."""

import base64
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from cobeam.reasoning.errors import InputError, first_line
from cobeam.reasoning.trail import Trace

VERIFIER = "verifier"  # Among a run's templates: its probe, so that no worker needs the folder.

_TENSORS, _ABOUT = "verifier.safetensors", "verifier.json"
_FORMAT = 1


@dataclass(frozen=True)
class Probe:
    weights: NDArray[np.float32]  # For the mean of a trace's states, and then for its last.
    bias: float

    def score(self, states: NDArray[np.float32]) -> float:
        """Give the log-odds that the trace is right."""
        return float(states.astype(np.float64) @ self.weights + self.bias)

    def as_bytes(self) -> bytes:
        return safetensors.save({"weights": self.weights, "bias": np.array([self.bias], "f")})

    @classmethod
    def of_bytes(cls, data: bytes) -> Self:
        tensors = safetensors.load(data)
        return cls(tensors["weights"], float(tensors["bias"].item()))

    def as_text(self) -> str:
        return base64.b64encode(self.as_bytes()).decode()

    @classmethod
    def of_text(cls, text: str) -> Self:
        return cls.of_bytes(base64.b64decode(text))


@dataclass(frozen=True)
class SavedVerifier:
    probe: Probe
    model: str  # As it was named, for messages.
    revision: str  # Of the weights whose states it reads.
    trained_on: frozenset[str]  # The keys of its questions.

    def save(self, folder: Path) -> None:
        about = {"format": _FORMAT, "model": self.model, "revision": self.revision}
        (folder / _TENSORS).write_bytes(self.probe.as_bytes())
        (folder / _ABOUT).write_text(json.dumps(about | {"trained_on": sorted(self.trained_on)}))

    @classmethod
    def load(cls, name: str) -> Self:
        folder = Path(name).expanduser()
        if not is_verifier(name):
            raise InputError(f"{name} is not a folder from `cobeam verifier train`")
        try:
            about = json.loads((folder / _ABOUT).read_bytes())
            if about["format"] != _FORMAT:
                raise InputError(f"verifier {name} is from a newer cobeam; upgrade cobeam")
            probe = Probe.of_bytes((folder / _TENSORS).read_bytes())
            return cls(probe, about["model"], about["revision"], frozenset(about["trained_on"]))
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise InputError(f"cannot read verifier {name}: {first_line(error)}") from error


def is_verifier(name: str) -> bool:
    return os.path.isfile(os.path.expanduser(f"{name}/{_TENSORS}"))  # noqa: PTH111, PTH113


@dataclass(frozen=True)
class Verifier:
    """A probe, with the means to get one problem's hidden states."""

    probe: Probe
    read_states: Callable[[Sequence[Trace]], Awaitable[list[Any]]]

    async def score(self, traces: Sequence[Trace]) -> list[float | None]:
        """Give each trace's log-odds of being right; None if it has no states."""
        states = await self.read_states(traces)
        return [None if each is None else self.probe.score(each) for each in states]
