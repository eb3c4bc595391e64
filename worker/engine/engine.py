"""A set of models, each with its runner, on one loop for each device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cobeam.worker.engine.devices import default_cache_bytes
from cobeam.worker.engine.local_model import LocalModel
from cobeam.worker.engine.loop import DeviceLoop
from cobeam.worker.engine.network import Network
from cobeam.worker.engine.requests import Runner


class Engine:
    def __init__(self, networks: Sequence[Network], cache_bytes: int | None = None) -> None:
        """The models on a device share `cache_bytes` equally."""
        self.networks = {network.name: network for network in networks}
        self.runners: dict[str, Runner] = {}
        self._loops: dict[str, DeviceLoop] = {}
        by_device = defaultdict(list)
        for network in networks:
            by_device[network.model.device].append(network)
        for device, residents in by_device.items():
            share = (cache_bytes or default_cache_bytes(device)) // len(residents)
            runners = {network.name: network.new_runner(share) for network in residents}
            self.runners |= runners
            self._loops |= dict.fromkeys(runners, DeviceLoop(list(runners.values())))

    @property
    def seconds_in_step(self) -> float:
        return max((loop.seconds_in_step for loop in self._loops.values()), default=0)

    @contextmanager
    def lend(self, names: Sequence[str], preamble: str) -> Iterator[list[LocalModel]]:
        """Handles for one problem. Afterwards only the preamble of its text stays cached."""
        models = [
            LocalModel(self.networks[name], self.runners[name], self._loops[name], preamble)
            for name in names
        ]
        try:
            yield models
        finally:
            for model in models:
                model.retain([])

    def close(self) -> None:
        for loop in set(self._loops.values()):
            loop.close()
