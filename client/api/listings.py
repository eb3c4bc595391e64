"""Lists the methods, their settings, the benchmarks and a dataset's problems."""

from typing import Any

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method, method_names
from cobeam.scheduler.datasets import Dataset
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS
from cobeam.scheduler.datasets.defaults import default_settings


def list_methods(method: str | None = None) -> list[dict[str, Any]]:
    """List the methods, or the settings of one with their defaults for a few-shot prompt."""
    if not method:
        return list(map(_describe, method_names()))
    settings = find_method(method).settings
    usual: dict[str, Any] = dict(default_settings("", "number", chat=False))
    defaults = settings.model_construct(**usual).__dict__
    return [
        {"setting": key, "default": defaults.get(key, "(required)"), "meaning": field.description}
        for key, field in settings.model_fields.items()
    ]


def list_benchmarks() -> list[dict[str, Any]]:
    return [
        {"name": name, "problems": b.rows, "kind": b.kind, "chat": b.chat, "source": b.url}
        for name, b in BENCHMARKS.items()
    ]


def list_problems(dataset: Dataset, limit: int | None) -> list[dict[str, Any]]:
    return [
        {"problem_id": p.problem_id, "question": p.stem, "choices": list(p.choices) or None}
        | {"gold": p.gold, "kind": p.kind}
        for p in dataset.problems[:limit]
    ]


def _describe(name: str) -> dict[str, Any]:
    try:
        method = find_method(name)
    except InputError as error:  # One broken package must not hide the other methods.
        return {"name": name, "summary": str(error)}
    models = "any number" if method.ensemble else "one"
    return {"name": name, "models": models, "summary": method.summary}
