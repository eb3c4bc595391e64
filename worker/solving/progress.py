"""What an attempt has done so far. Its own thread adds to this, and the worker's reads it."""

from cobeam.reasoning.trail import Candidate, Event, Exchange, Round
from cobeam.storage.live import Activity, LiveEvent


class AttemptProgress:
    def __init__(self) -> None:
        self.trail: list[Event] = []
        self.lengths: dict[int, int] = {}  # Of its traces, by their index.
        self.has_rounds = False
        self._stored_events, self._stored_activity = 0, Activity(None, [])
        self._taken = self._stored_events, self._stored_activity

    def news(self) -> tuple[Activity, list[LiveEvent]] | None:
        """Give its activity and the events that are not yet stored; None if nothing is new."""
        trail, lengths = self.trail[:], self.lengths.copy()
        rounds = [event.number for event in trail if isinstance(event, Round)] or [
            event.round for event in trail if isinstance(event, Candidate | Exchange)
        ]
        number = max(rounds, default=0) + 1 if rounds or self.has_rounds else None
        activity = Activity(number, [lengths[index] for index in sorted(lengths)])
        events = [event for event in trail[self._stored_events :] if isinstance(event, LiveEvent)]
        self._taken = len(trail), activity
        return (activity, events) if events or activity != self._stored_activity else None

    def mark_stored(self) -> None:
        """Note that the last news have been committed."""
        self._stored_events, self._stored_activity = self._taken
