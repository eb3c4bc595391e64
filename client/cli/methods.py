"""`cobeam methods`."""

from typing import Any

import click

from cobeam.cli.options import format_option
from cobeam.cli.rows import print_records
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method, method_names
from cobeam.scheduler.datasets.defaults import default_settings


@click.command()
@click.argument("method", required=False)
@format_option
def methods(method: str | None, form: str) -> None:
    """List the methods, or the settings of one with their defaults for a few-shot prompt."""
    if method:
        settings = find_method(method).settings
        usual: dict[str, Any] = dict(default_settings("", "number", chat=False))
        defaults = settings.model_construct(**usual).__dict__
        records = [
            {"setting": key, "default": defaults.get(key, "(required)"), "meaning": f.description}
            for key, f in settings.model_fields.items()
        ]
    else:
        records = list(map(_describe, method_names()))
    print_records(records, form)


def _describe(name: str) -> dict[str, Any]:
    try:
        method = find_method(name)
    except InputError as error:  # One broken package must not hide the other methods.
        return {"name": name, "summary": str(error)}
    models = "any number" if method.ensemble else "one"
    return {"name": name, "models": models, "summary": method.summary}
