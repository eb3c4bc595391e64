"""Options that several commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from cobeam.cli.rows import FORMS
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.spec import DTYPES, check_device
from cobeam.storage.database import DEFAULT_URL, Database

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


def open_database(*, migrate: bool = True, create: bool = False) -> Database:
    """Open the database that the options name. Only a command that adds runs may `create` it."""
    named = _connection("db")
    database = Database(named or DEFAULT_URL, migrate=migrate, create=create)
    click.get_current_context().call_on_close(database.close)
    if named and database.is_absent and migrate and not create:
        raise InputError(f"there is no database at {database}")
    return database


def broker_url() -> str | None:
    return _connection("broker")


def _connection(name: str) -> str | None:
    given: str | None = click.get_current_context().meta.get(f"cobeam.{name}")
    return given or os.environ.get(f"COBEAM_{name.upper()}") or None
