"""The models that a worker has in memory, and the servers that it talks to."""

import gc
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from cobeam.reasoning.errors import InputError, OutageError
from cobeam.scheduler.models.folders import locate, start_hashing
from cobeam.scheduler.models.info import open_model_info
from cobeam.scheduler.models.servers import RequestLimits, Served, connect, is_served
from cobeam.storage.runs import Ensemble
from cobeam.worker.models.read_ahead import reading_ahead
from cobeam.worker.options import WorkerOptions

if TYPE_CHECKING:
    from cobeam.worker.models.loading import Local

Loaded: TypeAlias = "Local | Served"


class _Copy(NamedTuple):
    name: str
    revision: str
    device: str | None
    dtype: str | None  # None on a server.


class ModelCache:
    """The worker's own models stay loaded; others leave when they are not needed."""

    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._loaded: dict[_Copy, Loaded] = {}

    @property
    def names(self) -> list[str]:
        return [copy.name for copy in self._loaded.copy()]

    def preload(self) -> None:
        start_hashing(self._options.models)
        revisions = {}
        for name in self._options.models:
            with open_model_info(name) as info:
                revisions[name] = info.revision
        self.load(Ensemble(revisions, device=None, dtype=None))

    def load(self, ensemble: Ensemble) -> list[Loaded]:
        own, paths = self._options.models, ensemble.paths
        wanted = [self._copy(name, ensemble) for name in ensemble.revisions]
        for copy in list(self._loaded):
            kept = copy in wanted or (copy.name in own and copy.name not in ensemble.revisions)
            if is_served(copy.name) or not kept:  # A server is asked again what it holds.
                self._drop(copy)
        missing = [copy for copy in wanted if copy not in self._loaded]
        local = {locate(c.name, paths.get(c.name)): c.revision for c in missing if c.dtype}
        start_hashing(local)
        with reading_ahead(local):
            for copy in missing:
                self._loaded[copy] = self._load(copy, paths.get(copy.name))
        return [self._loaded[copy] for copy in wanted]

    def dtypes(self, ensemble: Ensemble) -> dict[str, str]:
        """Give the dtype in which this worker loads each of the local models."""
        copies = (self._copy(name, ensemble) for name in ensemble.revisions)
        return {copy.name: copy.dtype for copy in copies if copy.dtype}

    def _copy(self, name: str, ensemble: Ensemble) -> _Copy:
        if is_served(name):
            return _Copy(name, ensemble.revisions[name], None, None)
        from cobeam.worker.models.placement import resolve_dtype  # Only now is torch needed.

        device = self._options.models.get(name) or ensemble.device
        dtype = resolve_dtype(device, ensemble.dtype_of(name))
        return _Copy(name, ensemble.revisions[name], device, dtype)

    def _drop(self, copy: _Copy) -> None:
        if isinstance(leaving := self._loaded.pop(copy), Served):
            leaving.http.close()
        else:
            del leaving
            gc.collect()  # Models hold reference cycles, and the old must go before the new come.

    def _load(self, copy: _Copy, path: str | None) -> Loaded:
        if not is_served(copy.name):
            from cobeam.worker.models.loading import load_local

            return load_local(*copy, trusted=self._options.trust_remote_code, path=path)
        try:
            limits = RequestLimits(self._options.server_requests, self._options.server_seconds)
            server = connect(copy.name, limits)
        except InputError as error:  # It was fit for the run at submission.
            raise OutageError(str(error)) from error
        if not f"{copy.revision} as ".startswith(f"{server.revision} as "):  # A label may follow.
            server.http.close()
            raise OutageError(
                f"the server of {copy.name} has loaded another model since submission"
            )
        return server
