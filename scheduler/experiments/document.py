"""Reads YAML with every value as text, and remembers the line of each."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from cobeam.reasoning.errors import InputError, first_line

Place = tuple[str | int, ...]

_MOST_BYTES = 200_000
_MOST_VALUES = 100_000  # A few aliases can stand for billions.
_DEEPEST = 20


class Document:
    """A YAML file, read as text: `no` stays a word, and `007` keeps its zeros."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        try:
            with path.open("rb") as file:
                if len(content := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                    raise InputError(f"{path} is over {_MOST_BYTES:,} bytes, an experiment's limit")
            root = yaml.compose(content, yaml.BaseLoader)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from error
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not valid YAML: {first_line(error)}") from error
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path} is no experiment: it needs the keys `datasets` and `arms`")
        self.content = self._convert(root, (), root)

    def fault(self, place: Place, cause: object) -> InputError:
        """Make an error at the place's line, or at that of the nearest place around it."""
        while place not in self._lines:
            place = place[:-1]
        return InputError(f"{self.path}, line {self._lines[place]}: {cause}")

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.fault(place, error) from error

    def _convert(self, node: yaml.Node, place: Place, named_by: yaml.Node) -> object:
        twice = place in self._lines
        self._lines[place] = named_by.start_mark.line + 1
        if twice:
            raise self.fault(place, f"the key {place[-1]!r} is given twice")
        if len(place) > _DEEPEST or len(self._lines) > _MOST_VALUES:
            raise self.fault(place, f"over {_DEEPEST} levels or {_MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, n), item) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
                raise self.fault(place, "a key must be plain text")
            found = {k.value: self._convert(value, (*place, k.value), k) for k, value in node.value}
            return json.dumps(found) if _is_json(place[-1:]) else found
        # Inside a JSON setting, what is not quoted has its JSON type.
        if _is_json(place[:-1]) and isinstance(node, yaml.ScalarNode) and not node.style:
            with suppress(ValueError):
                return json.loads(node.value)
        return node.value


def _is_json(place: Place) -> bool:
    return any(str(key).endswith("template_args") for key in place)
