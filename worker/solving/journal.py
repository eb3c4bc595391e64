"""Remembers a problem's model calls, so that another attempt need not compute them again."""

import hashlib
from array import array
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from cobeam.reasoning.models import Completion

T = TypeVar("T")

# A key and a result, a key and the next piece of a sample, or a key to forget. All of it is JSON.
Entry = list[Any]

_FAILURE = "failure"  # As a key to forget, it counts an attempt that failed.
_FAILURES_BEFORE_STARTING_AFRESH = 3
_PAID = "paid:"


def content_key(*parts: object) -> str:
    """Hash parts whose `repr` is the same in every process."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


class Journal:
    """Recalls the entries of earlier attempts. New ones wait until they are taken away."""

    def __init__(self, earlier: Iterable[Entry] = ()) -> None:
        self.recalled_calls = 0
        self._results: dict[str, Any] = {}
        self._pieces: dict[str, list[Entry]] = {}
        self._noted: dict[str, int] = {}  # How many of a sample's tokens are in the journal.
        self._new: deque[Entry] = deque()
        self._keys: set[str] = set()
        self._latest: list[str] = []  # The replies that no later call has built on.
        self._failures = 0
        for key, *rest in earlier:
            self._keys.add(key)
            if not rest:
                self._failures += key == _FAILURE
                self._results.pop(key, None)
                self._pieces.pop(key, None)
            elif len(rest) == 1:
                self._results[key] = rest[0]
            else:
                self._pieces.setdefault(key, []).append(rest)

    def begin_call(self) -> None:
        self._latest = []

    async def remember(self, key: str, compute: Callable[[], Awaitable[T]]) -> T:
        self.begin_call()
        if key in self._results:
            self.recalled_calls += 1
            result: T = self._results[key]
        else:
            result = await compute()
            self._add([key, result])
        self._latest.append(key)
        return result

    def recall_paid(self, key: str) -> Any:
        """Give a reply that an earlier attempt paid for; None if there is none."""
        return self._results.get(_PAID + key)

    def note_paid(self, key: str, reply: object) -> None:
        """Note a reply that no failure will make it forget. Any thread may call this."""
        self._new.append([_PAID + key, reply])

    def recall_sample(self, key: str) -> Completion | None:
        """Recall a sample. One that was still being written is halted and has no text."""
        if key not in self._pieces:
            return None
        token_ids: list[int] = []
        confidences = array("f")
        for start, tokens, more, _, _ in self._pieces[key]:
            token_ids[start:], confidences[start:] = tokens, array("f", more)
        *_, text, ending = self._pieces[key][-1]
        self._noted[key] = len(token_ids)
        if text or ending != "halt":
            self._latest.append(key)
        return Completion(text, len(token_ids), ending, token_ids, confidences)

    def note_sample(self, key: str, sample: Completion) -> None:
        """Note how far a sample has come. Any thread may call this."""
        start = min(self._noted.get(key, 0), sample.tokens)
        self._noted[key] = sample.tokens
        new = list(sample.token_ids[start:]), list(sample.confidences[start:])
        self._add([key, start, *new, sample.text, sample.ending])
        if sample.text or sample.ending != "halt":
            self._latest.append(key)

    def note_failure(self, *, blame_replies: bool) -> None:
        """Forget the replies that came just before an error, or all if that has not helped."""
        suspects = set(self._latest if blame_replies else ())
        if self._failures + 1 >= _FAILURES_BEFORE_STARTING_AFRESH:
            suspects = {key for key in self._keys - {_FAILURE} if not key.startswith(_PAID)}
        self._new.extend([key] for key in (*suspects, _FAILURE))

    def take(self) -> list[Entry]:
        return [self._new.popleft() for _ in range(len(self._new))]

    def _add(self, entry: Entry) -> None:
        self._keys.add(entry[0])
        self._new.append(entry)
