"""A set of models, each with its runner, on one loop for each device."""

import gc
from collections import defaultdict
from collections.abc import Collection, Sequence

import torch

from cobeam.reasoning.errors import first_line
from cobeam.worker.engine.devices import default_cache_bytes, most_problems, passes_at_once
from cobeam.worker.engine.loaded_model import LoadedModel
from cobeam.worker.engine.local_model import LocalModel
from cobeam.worker.engine.loop import DeviceLoop
from cobeam.worker.engine.requests import Runner

_TOKENS_OF_A_PROBLEM = 1024  # About what a search, or a vote on a short problem, keeps cached.
_OBJECTS_PER_COLLECTION = 20_000  # A pass makes thousands of nodes, which need no collector.


class Engine:
    def __init__(
        self,
        loaded_models: Sequence[LoadedModel],
        cache_bytes: int | None = None,
        verified: Collection[str] = (),
    ) -> None:
        """Share `cache_bytes` among a device's models, so that each holds as many tokens.

        The `verified` ones keep their hidden states there too.
        """
        self.loaded_models = {loaded.name: loaded for loaded in loaded_models}
        self.runners: dict[str, Runner] = {}
        self._loops: dict[str, DeviceLoop] = {}
        token_bytes: dict[torch.device, float] = defaultdict(float)
        for loaded in loaded_models:
            # The layers of a model that is spread out, and so its cache, are spread evenly.
            for device in loaded.devices:
                token_bytes[device] += loaded.bytes_per_token / len(loaded.devices)
            if loaded.name in verified:
                token_bytes[loaded.model.device] += loaded.hidden_state_bytes
        room = {d: (cache_bytes or default_cache_bytes(d)) / n for d, n in token_bytes.items()}
        by_device = defaultdict(list)
        for loaded in loaded_models:
            capacity = int(min(room[device] for device in loaded.devices))
            self.runners[loaded.name] = loaded.new_runner(
                capacity, keeps_hidden_states=loaded.name in verified
            )
            by_device[loaded.model.device].append(loaded.name)
        for device, names in by_device.items():
            loop = DeviceLoop([self.runners[name] for name in names], passes_at_once(device))
            self._loops |= dict.fromkeys(names, loop)
        fitting = (min(most_problems(d), int(n) // _TOKENS_OF_A_PROBLEM) for d, n in room.items())
        self.problems_in_flight = min(fitting, default=0)
        # Each full collection would stop the device to look through all that torch has imported.
        self._thresholds = gc.get_threshold()
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)

    def breakdown(self, stall_seconds: float) -> str | None:
        """Say why the engine can do no more, if that is so."""
        for loop in self._loops.values():
            if loop.fault:
                return f"{type(loop.fault).__name__}: {first_line(loop.fault)}"
            if loop.seconds_in_step > stall_seconds:
                loop.abandoned = True
                return f"one forward pass has taken more than {stall_seconds:g} s"
        return None

    def backend(self, name: str, preamble: str, *, chat: bool = False) -> LocalModel:
        """Lend a model to one problem. The `preamble` stays cached between problems."""
        parts = self.loaded_models[name], self.runners[name], self._loops[name]
        return LocalModel(*parts, preamble, chat=chat)

    def close(self) -> None:
        gc.unfreeze()
        gc.set_threshold(*self._thresholds)
        for loop in set(self._loops.values()):
            loop.close()
