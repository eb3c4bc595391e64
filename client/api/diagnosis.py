"""Checks the database, the broker, the devices and whether models fit, and changes nothing."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from cobeam.migrations.schema import newest_revision
from cobeam.reasoning.errors import InputError, OutageError, first_line
from cobeam.scheduler.models.checkpoints import Checkpoint, loading, open_checkpoint
from cobeam.scheduler.models.folders import locate, start_hashing
from cobeam.scheduler.models.info import open_model_info
from cobeam.scheduler.models.servers import is_served
from cobeam.scheduler.spec import split_placement
from cobeam.storage.database import Database
from cobeam.storage.runs import load_run, runs_with_waiting_jobs

_LEAST_FREE_DISK = 10**9
_Wanted = dict[str, tuple[str | None, str | None]]  # Each model's device and dtype.


def diagnose(db: str, broker: str | None, models: Sequence[str]) -> list[dict[str, object]]:
    """Run each check. Without `models`, those of the waiting runs are sized."""
    records: list[dict[str, object]] = []

    def check(name: str, test: Callable[[], str]) -> bool:
        try:
            records.append({"check": name, "ok": True, "detail": test()})
        except (InputError, OutageError, DBAPIError) as error:
            cause = first_line(getattr(error, "orig", None) or error)
            records.append({"check": name, "ok": False, "detail": cause})
        return bool(records[-1]["ok"])

    groups: list[_Wanted] = []
    if check("database", lambda: _database(db)):
        with closing(Database(db, migrate=False)) as database:
            if check("schema", lambda: _schema(database)) and not models:
                groups = list(_waiting_models(database))
    check("broker", partial(_broker, broker))
    check("devices", _devices)
    if models:
        groups = [{name: (device, None) for name, device in map(split_placement, models)}]
    for group in groups:
        check("models", partial(_fit, group))
    return records


def _database(url: str) -> str:
    with closing(Database(url, migrate=False)) as database:
        if not database.is_absent:
            with database.read() as connection:
                connection.exec_driver_sql("SELECT 1")
    if not database.is_sqlite:
        return f"{database} answers"
    folder = Path(str(database)).absolute().parent
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    if (free := shutil.disk_usage(folder).free) < _LEAST_FREE_DISK:
        raise InputError(f"{database}: only {free / 1e6:.0f} MB are free on its disk")
    return f"{database}, with {free / 1e9:.0f} GB free on its disk"


def _schema(database: Database) -> str:
    found = None if database.is_absent else database.revision()
    if found == newest_revision():
        return f"{found}, the current one"
    return f"{found or 'none yet'}; the next run will make it {newest_revision()}"


def _broker(url: str | None) -> str:
    from cobeam.scheduler.broker import Broker

    if url:
        Broker(url).check()
    return "Redis answers" if url else "none, so `cobeam run` works in its own process"


def _devices() -> str:
    from cobeam.worker.engine.devices import unused_gpu
    from cobeam.worker.models.placement import free_memory

    free = free_memory("cpu") | free_memory(None)
    sizes = ", ".join(f"{device} with {size / 1e9:.1f} GB free" for device, size in free.items())
    return "; ".join(filter(None, [sizes, unused_gpu()]))


def _waiting_models(database: Database) -> Iterator[_Wanted]:
    if database.is_absent or database.revision() != newest_revision():
        return
    with database.read() as connection:
        for run_id in {run.queue: run.id for run in runs_with_waiting_jobs(connection)}.values():
            ensemble = load_run(connection, run_id).ensemble
            if ensemble.revisions:
                yield {
                    locate(name, ensemble.paths.get(name)): (
                        ensemble.device,
                        ensemble.dtype_of(name),
                    )
                    for name in ensemble.revisions
                }


def _fit(group: _Wanted) -> str:
    """Check that the models fit together, placed as a worker would place them."""
    from cobeam.worker.models.loading import weights_bytes
    from cobeam.worker.models.placement import choose_devices, free_memory, loading_dtype

    start_hashing(group)
    found, taken = [], Counter[str]()
    for name, (device, dtype) in group.items():
        if is_served(name):
            with open_model_info(name) as info:
                found.append(f"{name} answers and {'can' if info.can_score else 'cannot'} score")
            continue
        if (checkpoint := open_checkpoint(name)).tokenizer is None:
            found.append(f"{name} takes --trust-remote-code, so its size is not known")
            continue
        with loading(name):
            size = weights_bytes(checkpoint, loading_dtype(device, dtype))
            chosen = choose_devices(size, Counter(free_memory(device)) - taken)
        taken.update(dict.fromkeys(chosen, size // len(chosen)))
        found.append(f"{name} fits, with {size / 1e9:.1f} GB of weights{_engine_path(checkpoint)}")
    return "; ".join(found)


def _engine_path(checkpoint: Checkpoint) -> str:
    """Foresee a model's path from its configuration. The check at loading takes the weights."""
    from cobeam.worker.engine.architecture import tree_obstacle
    from cobeam.worker.models.loading import empty_model

    if checkpoint.kind != "causal language model":
        return ""
    if obstacle := tree_obstacle(empty_model(checkpoint)):
        return f", and takes the plain path, as {obstacle}"
    return ", and takes the tree path if it passes the check, as the tree serves all its layers"
