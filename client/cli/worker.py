"""`cobeam worker`."""

import click

from cobeam.cli.options import (
    DEVICE,
    broker_url,
    capacity_options,
    connection_options,
    open_database,
)
from cobeam.cli.terminal import note, show_logs
from cobeam.worker.options import WorkerOptions


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="ID[@DEVICE]",
    help="Hold this model, and serve only runs on the models held. [default: load what is needed]",
)
@capacity_options
@connection_options
def worker(models: tuple[str, ...], in_flight: int, cache_bytes: int | None) -> None:
    """Hold models and serve the queue until stopped."""
    from cobeam.scheduler.broker import Broker
    from cobeam.worker.service import Worker

    show_logs(everything=True)
    database = open_database()
    options = WorkerOptions(dict(map(_placement, models)), in_flight, cache_bytes)
    service = Worker(database, Broker(broker_url()), options)
    try:
        service.shelf.preload()
        note(f"Worker {service.name} is serving {database}")
        service.serve()
    except KeyboardInterrupt:
        note("Stopped")


def _placement(text: str) -> tuple[str, str | None]:
    name, _, device = text.rpartition("@")
    return (name, device) if name and DEVICE.fullmatch(device) else (text, None)
