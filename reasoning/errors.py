"""Errors whose message is all that a user needs to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """The call or its input is wrong; trying again will not help."""


class OutageError(Exception):
    """Something that the work needs cannot be reached; the same call may work later."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds  # How long it is known to last.


class IncompleteError(Exception):
    """Work that this call rests on has failed, or gave nothing to go by."""


class EngineError(Exception):
    """A device has failed or hangs. Only a new process is sure to get it back."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """Make the error for a name that is not among `known`, with the likely fix."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return InputError(f"unknown {what} {name!r}; did you mean {close[0]!r}?")
    return InputError(f"unknown {what} {name!r}; choose from: {', '.join(names) or '(none)'}")


def first_line(error: BaseException) -> str:
    """Give the gist of a library's error, which often runs to several paragraphs."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
