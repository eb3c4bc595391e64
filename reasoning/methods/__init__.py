"""The methods by name. To add one, write its module and name it here or in an entry point."""

from importlib import import_module
from importlib.metadata import entry_points

from cobeam.reasoning.errors import InputError, first_line, unknown
from cobeam.reasoning.method import Method
from cobeam.reasoning.settings import Settings
from cobeam.reasoning.task import Outcome, Task

__all__ = ["METHODS", "Method", "find_method", "method_names", "method_or_stand_in"]

ENTRY_POINT_GROUP = "cobeam.methods"
_MODULES = (
    *("cbs", "auto", "greedy", "self_consistency", "prune", "adaptive_consistency", "esc"),
    *("deepconf", "best_of_n", "beam", "cbs_prm", "panel", "moa", "sweetspan", "le_mcts"),
    "llm_blender",
)
METHODS: dict[str, Method] = {
    module.METHOD.name: module.METHOD
    for module in (import_module(f".{name}", __name__) for name in _MODULES)
}


def method_names() -> list[str]:
    return [*METHODS, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - METHODS.keys())]


def find_method(name: str) -> Method:
    """Find a method. That of another package is imported only when it is asked for."""
    if name in METHODS:
        return METHODS[name]
    if not (found := entry_points(group=ENTRY_POINT_GROUP, name=name)):
        raise unknown("method", name, method_names())
    try:
        method = found[name].load()
    except Exception as error:
        raise InputError(f"cannot load method {name}: {first_line(error)}") from error
    if not isinstance(method, Method) or method.name != name:
        raise InputError(f"{found[name].value} must be a Method whose name is {name!r}")
    return method


def method_or_stand_in(name: str) -> Method:
    """Find a stored run's method or, where that is not installed, one that declares nothing."""

    async def solve(_task: Task, _settings: Settings) -> Outcome:
        raise unknown("method", name, method_names())

    try:
        return find_method(name)
    except InputError:
        return Method(name, "", Settings, solve)
