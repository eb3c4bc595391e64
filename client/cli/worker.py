"""`cobeam worker`, and the options of any command that works through a queue."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import click

from cobeam.cli.options import broker_url, connection_options, open_database, together
from cobeam.cli.terminal import note, show_logs
from cobeam.scheduler.models.servers import RequestLimits
from cobeam.scheduler.spec import DEVICE
from cobeam.worker.options import WorkerOptions

_USUAL = WorkerOptions()


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command is given them as one `options`."""

    def number(flag: str, kind: Any, default: float, meaning: str) -> Any:
        return click.option(flag, type=kind, default=default, show_default=True, help=meaning)

    seconds = click.FloatRange(1, 1e6)

    @together(
        number(
            "--in-flight", click.IntRange(1, 1024), _USUAL.in_flight, "Problems batched together."
        ),
        click.option(
            "--cache-gb",
            type=click.FloatRange(1e-6, 1e6),
            help="KV cache on each device. [default: a share of the free memory]",
        ),
        click.option(
            "--trust-remote-code",
            is_flag=True,
            help="Let models run code of their own, and fetch a kernel that they need.",
        ),
        number(
            "--server-requests",
            click.IntRange(1, 4096),
            _USUAL.request_limits.concurrency,
            "At a time, to each server.",
        ),
        number("--server-seconds", seconds, _USUAL.request_limits.seconds, "To wait for a server."),
        number(
            "--lease-seconds",
            seconds,
            _USUAL.lease_seconds,
            "Of silence before a job is taken away.",
        ),
        number(
            "--stall-seconds",
            seconds,
            _USUAL.stall_seconds,
            "Of one forward pass before the process ends.",
        ),
    )
    @wraps(command)
    def with_options(
        cache_gb: float | None, server_requests: int, server_seconds: float, **rest: Any
    ) -> None:
        own = ("in_flight", "trust_remote_code", "lease_seconds", "stall_seconds")
        options = WorkerOptions(
            cache_bytes=int(cache_gb * 1e9) if cache_gb and cache_gb > 0 else None,
            request_limits=RequestLimits(server_requests, server_seconds),
            **{name: rest.pop(name) for name in own},
        )
        command(options=options, **rest)

    return with_options


def split_placement(text: str) -> tuple[str, str | None]:
    name, _, device = text.rpartition("@")
    return (name, device) if name and DEVICE.fullmatch(device) else (text, None)


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="ID[@DEVICE]",
    help="Hold this model, and serve only runs on the models held. [default: load what is needed]",
)
@worker_options
@connection_options
def worker(models: tuple[str, ...], options: WorkerOptions) -> None:
    """Hold models and serve the queue until stopped."""
    from cobeam.scheduler.broker import Broker
    from cobeam.worker.service.worker import Worker

    show_logs(everything=True)
    database = open_database(create=True)
    options = replace(options, models=dict(map(split_placement, models)))
    service = Worker(database, Broker(broker_url()), options)
    try:
        service.model_cache.preload()
        note(f"Worker {service.name} is serving {database}")
        service.serve()
    except KeyboardInterrupt:
        note("Stopped")
