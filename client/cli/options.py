"""Options that several commands share."""

import os
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from cobeam.api import Client
from cobeam.cli.render.rows import FORMS
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.layout import USUAL_NAMES, ChoiceAnswers, Layout
from cobeam.scheduler.models.servers import RequestLimits
from cobeam.scheduler.spec import DTYPES, check_device
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.worker.options import WorkerOptions

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _remember(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
    if value:
        ctx.meta[f"cobeam.{option.name}"] = value


def _connection_option(flag: str, description: str) -> Callable[[Any], Any]:
    return click.option(
        flag, metavar="URL", expose_value=False, callback=_remember, help=description
    )


# They are accepted before a command's name and after it.
connection_options = together(
    _connection_option("--db", "SQLAlchemy URL. [default: $COBEAM_DB, or sqlite:///cobeam.db]"),
    _connection_option("--broker", "Redis URL. [default: $COBEAM_BROKER, or none]"),
)

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(FORMS),
    default="table",
    show_default=True,
)


def _parse_settings(_ctx: object, _option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}")
    return {key.strip(): value for key, value in (pair.split("=", 1) for pair in pairs)}


def _check_device(_ctx: object, _option: object, device: str | None) -> str | None:
    return None if device is None else check_device(device)


def settings_option(description: str) -> Callable[[Any], Any]:
    return click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_parse_settings,
        help=description,
    )


device_option = click.option(
    "--device", callback=_check_device, help="cpu, cuda or cuda:N. [default: a GPU if there is one]"
)
dtype_option = click.option(
    "--dtype",
    type=click.Choice(DTYPES),
    help="[default: bfloat16 where the device has it, else float32]",
)
models_option = click.option(
    "--model",
    "models",
    multiple=True,
    metavar="ID",
    help="A hub id, folder or vllm:NAME@URL; repeatable.",
)
offset_option = click.option(
    "--offset", type=click.IntRange(0), default=0, help="Skip this many first."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, show_default=True
)


def open_client(options: WorkerOptions | None = None, *, create: bool = False) -> Client:
    """Open the database that the options name. Only a command that adds runs may `create` it."""
    database = Database(database_url(), create=create)
    click.get_current_context().call_on_close(database.close)
    if _connection("db") and database.is_absent and not create:
        raise InputError(f"there is no database at {database}")
    return Client(database, broker_url(), options)


def database_url() -> str:
    return _connection("db") or DEFAULT_URL


def broker_url() -> str | None:
    return _connection("broker")


def _connection(name: str) -> str | None:
    given: str | None = click.get_current_context().meta.get(f"cobeam.{name}")
    return given or os.environ.get(f"COBEAM_{name.upper()}") or None


copy_option = click.option(
    "--from", "copy", type=Path, metavar="FILE", help="A local copy of the benchmark."
)


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command is given them as one `layout`."""

    @together(
        *(
            click.option(
                f"--{role}-column",
                metavar="NAME",
                help=f"A name, or a path such as doc.{role}. [default: {', '.join(names[:4])}]",
            )
            for role, names in USUAL_NAMES.items()
        ),
        click.option("--kind", type=click.Choice(get_args(Kind)), help="[default: inferred]"),
        click.option(
            "--choice-answers",
            type=click.Choice(get_args(ChoiceAnswers)),
            help="How gold answers name an option. [default: inferred]",
        ),
        click.option(
            "--no-header",
            is_flag=True,
            help="The table has no header: its columns are the question, any options, and the "
            "answer, unless the flags above name them by number.",
        ),
        click.option("--sheet", help="Of a workbook."),
        click.option("--config", help="Of an hf: dataset."),
        click.option("--split", help="Of an hf: dataset. [default: test, or else validation]"),
    )
    @wraps(command)
    def with_layout(**options: Any) -> None:
        layout = Layout(**{field.name: options.pop(field.name) for field in fields(Layout)})
        command(layout=layout, **options)

    return with_layout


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
