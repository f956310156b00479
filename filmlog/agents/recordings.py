"""The calls that some logs hold, found by what they asked.

A digest is worked out from the stored request, so a recording is matched by today's rules and
today's `ignore`, whichever it was made under.
"""

from collections import defaultdict
from collections.abc import Container
from itertools import count
from typing import NamedTuple

from filmlog.agents.request import Canonical, Request
from filmlog.log import Log, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.causes import outcome_of


class CallId(NamedTuple):
    """What a log knows a call by. Its replays and forks keep it, so that they can be compared."""

    digest: str | None
    repeat: int | None  # From 2 up, among equal requests.

    @classmethod
    def of(cls, wake: ev.DeptWoke) -> "CallId":
        return cls(wake.payload.digest, wake.payload.repeat)


class Attempt(NamedTuple):
    log: Log
    wake: ev.DeptWoke
    parts: list[BundlePart]
    ignored_values: list[str]

    @property
    def request(self) -> Request:
        return Request.from_parts(self.wake, self.parts)

    @property
    def answer(self) -> ev.CallEnded | None:
        """What a replay serves: the server's reply, or its refusal. An outage is no answer."""
        outcome = outcome_of(self.log, self.wake)
        return outcome if outcome and "response" in outcome.payload else None

    @property
    def has_old_form(self) -> bool:
        """Whether one of the first releases stored it. See `Request.read_as_before`."""
        return "query" not in (self.wake.payload.request or {})


Calls = dict[CallId, list[Attempt]]


class Recordings:
    def __init__(self) -> None:
        self.attempts: list[Attempt] = []
        self._by_digest: defaultdict[str, Calls] = defaultdict(dict)

    def add(self, attempt: Attempt, digest: str) -> None:
        self.attempts.append(attempt)
        self._by_digest[digest].setdefault(CallId.of(attempt.wake), []).append(attempt)

    def calls_with(self, digest: str) -> Calls:
        return self._by_digest.get(digest, {})


def next_call(asked: Canonical, recorded: Calls, taken: Container[CallId]) -> CallId:
    """Which call a request is: the first that was recorded and isn't taken, or else a new one.

    Among those that differ only in ignored values, it is the one that differs in the fewest.
    """
    values = set(asked.ignored_values)
    if free := [id for id in recorded if id not in taken]:
        return max(free, key=lambda id: len(values.intersection(recorded[id][-1].ignored_values)))
    digest = asked.digest
    ids = (CallId(digest, repeat if repeat > 1 else None) for repeat in count(1))
    return next(id for id in ids if id not in taken)
