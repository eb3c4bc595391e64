"""Remembers a problem's model calls, so that another attempt need not compute them again."""

import hashlib
from array import array
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from cobeam.reasoning.models import Completion

T = TypeVar("T")

# A key and a result, or a key and the next piece of a sample. All of it is JSON.
Entry = list[Any]


def content_key(*parts: object) -> str:
    """For parts whose `repr` is the same in every process."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


class Journal:
    """Only earlier attempts' entries are replayed. New ones wait until they are `taken` away."""

    def __init__(self, earlier: Iterable[Entry] = ()) -> None:
        self.replayed_calls = 0
        self._results: dict[str, Any] = {}
        self._pieces: dict[str, list[Entry]] = {}
        self._noted: dict[str, int] = {}  # How many of a sample's tokens are in the journal.
        self._new: deque[Entry] = deque()
        for key, *rest in earlier:
            if len(rest) == 1:
                self._results[key] = rest[0]
            else:
                self._pieces.setdefault(key, []).append(rest)

    async def remember(self, key: str, compute: Callable[[], Awaitable[T]]) -> T:
        if key in self._results:
            self.replayed_calls += 1
            result: T = self._results[key]
            return result
        result = await compute()
        self._new.append([key, result])
        return result

    def recall_sample(self, key: str) -> Completion | None:
        """As far as it got. A sample that was still being written is halted and has no text."""
        if key not in self._pieces:
            return None
        token_ids: list[int] = []
        confidences = array("f")
        for start, tokens, more, _, _ in self._pieces[key]:
            token_ids[start:], confidences[start:] = tokens, array("f", more)
        *_, text, ending = self._pieces[key][-1]
        self._noted[key] = len(token_ids)
        return Completion(text, len(token_ids), ending, token_ids, confidences)

    def note_sample(self, key: str, sample: Completion) -> None:
        """Safe to call from any thread."""
        start = min(self._noted.get(key, 0), sample.tokens)
        self._noted[key] = sample.tokens
        new = list(sample.token_ids[start:]), list(sample.confidences[start:])
        self._new.append([key, start, *new, sample.text, sample.ending])

    def take(self) -> list[Entry]:
        return [self._new.popleft() for _ in range(len(self._new))]
