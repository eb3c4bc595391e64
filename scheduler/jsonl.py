"""Reads a JSON Lines file, and names the line when something is wrong with it."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cobeam.reasoning.errors import InputError

LONGEST_LINE = 64 * 2**20

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    """One object. Its keys are in lower case, and its numbers are text, exactly as written."""

    place: str
    fields: Mapping[str, Any]

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def text(self, key: str) -> str:
        if (value := self.optional_text(key)) is None:
            raise self.fault(f"no {key!r} (the keys here are: {', '.join(self.fields)[:200]})")
        return value

    def optional_text(self, key: str) -> str | None:
        """None if the key is absent, null or blank."""
        value = self.fields.get(key)
        if value is None:
            return None
        if not isinstance(value, str):
            raise self.fault(f"{key!r} must be text or a number")
        if bad := _UNSTORABLE.search(value):
            raise self.fault(f"{key!r} holds U+{ord(bad[0]):04X}, which is not text")
        return value.strip() or None


def read_records(path: Path, observe: Callable[[bytes], None]) -> Iterator[Record]:
    """Blank lines are skipped. `observe` sees every byte, so a pipe can be hashed too."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), b""), 1):
                observe(line)
                if record := _parse(line, f"{path}, line {number}"):
                    yield record
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}") from error


def _parse(line: bytes, place: str) -> Record | None:
    if len(line) > LONGEST_LINE:
        raise InputError(f"{place}: longer than {LONGEST_LINE // 2**20} MiB")
    try:
        if not (text := line.decode("utf-8-sig").strip()):
            return None
        value = json.loads(text, parse_int=str, parse_float=str, object_hook=_fold_keys)
    except UnicodeDecodeError as error:
        raise InputError(f"{place}: not UTF-8 text; save the file as UTF-8") from error
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"{place}: expected one JSON object a line ({cause})") from error
    except RecursionError as error:
        raise InputError(f"{place}: nested too deeply") from error
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected one JSON object a line")
    return Record(place, value)


def _fold_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}
