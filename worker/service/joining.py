"""What a worker does when it first meets a run: it checks that it can serve it, and says how."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from cobeam.reasoning.errors import InputError, OutageError
from cobeam.reasoning.methods import find_method
from cobeam.scheduler.models.servers.http import ServerError
from cobeam.storage import runs
from cobeam.storage.runs import package_versions
from cobeam.worker.service.controls import ControlTrial
from cobeam.worker.solving.recordings import Recordings
from cobeam.worker.solving.solver import Solver


class UnfitError(OutageError):
    """This worker, or its server, cannot serve a run at present. No problem is to blame."""


@dataclass(frozen=True)
class JoinedRun:
    record: runs.RunRecord
    recordings: Recordings | None  # If it is a replay.
    control: ControlTrial = field(default_factory=ControlTrial)


def register(
    connection: Connection, run_id: int, worker: str, solver: Solver
) -> tuple[runs.RunRecord, runs.RunRecord]:
    """Record how the worker runs the models. Give the run, and the one that wrote its traces."""
    placements = [{**each, "packages": package_versions()} for each in solver.placements()]
    runs.record_placements(connection, run_id, worker, placements)
    for server in solver.servers:
        runs.settle_identity(connection, run_id, server.name, server.identity)
    run = runs.load_run(connection, run_id)
    return run, runs.load_source(connection, run)


async def prepare(run: runs.RunRecord, source: runs.RunRecord, solver: Solver) -> JoinedRun:
    """Check that the worker has the run's method, and that its servers hold the run's weights."""
    try:
        find_method(run.method).resolve(run.settings, {})
        await solver.check_servers(run)
        replayed = run.source_id and Recordings(run.source_id, source, run.writer)
    except (InputError, OutageError, ServerError) as error:
        raise UnfitError(str(error)) from error
    return JoinedRun(run, replayed or None)
