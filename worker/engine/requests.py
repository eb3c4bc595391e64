"""The kinds of work that a runner does, in token ids."""

import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cobeam.reasoning.models import Ending, Sampling


@dataclass(eq=False)
class Usage:
    """One problem's share of one model's forward passes."""

    computed_tokens: int = 0
    seconds: float = 0.0
    waited_seconds: float = 0.0  # While any of its requests had no room.


@dataclass(eq=False)
class Request:
    """Work on one sequence. Cancelling `done` withdraws it before the next step."""

    usage: Usage
    tokens: list[int]
    start: int  # Tokens from here on are the ones generated or scored.
    done: Future[None] = field(default_factory=Future, kw_only=True)

    @property
    def backlog(self) -> int:
        """The tokens that it can put into one pass, if its prefix is cached."""
        return 1

    @property
    def input_length(self) -> int:
        """How many of its tokens go through the model."""
        return len(self.tokens)

    def finish(self, error: BaseException | None = None) -> None:
        with suppress(InvalidStateError):  # Another thread may cancel at any moment.
            if error:
                self.done.set_exception(error)
            else:
                self.done.set_result(None)


@dataclass(eq=False)
class Scoring(Request):
    log_probs: list[float] = field(default_factory=list)

    @property
    def backlog(self) -> int:
        return len(self.tokens) - self.start

    @property
    def input_length(self) -> int:
        return len(self.tokens) - 1  # The last predicts nothing.


@dataclass(eq=False)
class Reading(Request):
    """Asks for the hidden states from which the tokens from `start` on were predicted."""

    summary: NDArray[np.float32] | None = None

    @property
    def backlog(self) -> int:
        return len(self.tokens) - self.start

    @property
    def input_length(self) -> int:
        return len(self.tokens) - 1


class Pick(NamedTuple):
    token: int
    log_prob: float
    confidence: float | None


@dataclass(eq=False)
class Generation(Request):
    sampling: Sampling
    end_tokens: Collection[int]
    after_token: Callable[["Generation"], None]  # Sets `ending` if the sample is over.
    confidences: list[float] = field(default_factory=list)
    ending: Ending | None = None

    @property
    def generated(self) -> int:
        return len(self.tokens) - self.start

    def accept(self, pick: Pick) -> None:
        if pick.token in self.end_tokens:
            self.ending = "eos"
            return
        self.tokens.append(pick.token)
        if pick.confidence is not None:
            self.confidences.append(pick.confidence)
        self.after_token(self)


Finish = Callable[[], None]  # Waits for a pass, and hands its results to the requests.


class Runner(Protocol):
    """Serves requests on one model. Only its device's loop may call it."""

    @property
    def backlog(self) -> int:
        """About how many tokens its next pass would take; 0 only if it has nothing to do."""

    def add(self, requests: Iterable[Request]) -> None: ...

    def launch(self) -> Finish | None:
        """Start about one forward pass; None if one that is under way must finish first.

        Passes finish in order. Only an error that is fatal to the device is raised.
        """

    def retain(self, keeper: Hashable, sequences: Iterable[Sequence[int]]) -> None:
        """Keep only these sequences, of what is cached for `keeper`."""

    def close(self) -> None:
        """Give its cache back now. The next engine sizes its own by the memory that is free."""


def work_off(runner: Runner) -> None:
    """Do all of a runner's work on this thread, one pass after another."""
    while runner.backlog and (finish := runner.launch()):
        finish()


class WaitClock:
    """Credits problems with the time for which their requests are held back."""

    def __init__(self) -> None:
        self._usages: set[Usage] = set()
        self._since = 0.0

    def note(self, waiting: Iterable[Request]) -> None:
        """Say which requests wait from now on."""
        now = time.monotonic()
        for usage in self._usages:
            usage.waited_seconds += now - self._since
        self._usages, self._since = {request.usage for request in waiting}, now


def charge(usages: Sequence[Usage], seconds: float, tokens_each: int = 1) -> None:
    """Share out a forward pass, given the usage of each of its rows."""
    for usage in usages:
        usage.computed_tokens += tokens_each
        usage.seconds += seconds / len(usages)
