"""A log's events in memory, and the rules that hold between them."""

from collections import Counter
from collections.abc import Iterable
from threading import RLock
from typing import Any

from filmlog.errors import FilmlogError
from filmlog.log.events import REFERENCES, ArtifactCommitted, Event, LockChanged, referred_to
from filmlog.log.parsing import FormatError, parse


class History:
    """The events that a log and its slices share. Hold `lock` while changing them."""

    def __init__(self, events: Iterable[Event] = (), lines: Iterable[bytes] = ()) -> None:
        """Start from events that are known to keep the rules."""
        self.events = list(events)
        self.lines = list(lines)  # Each event's JSON as it was read. Seals and copies need it.
        self.lock = RLock()
        self.cache: dict[type, Any] = {}
        self._index()

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (), self.lines  # A lock can't be pickled, so the lines are read again.

    def __setstate__(self, lines: list[bytes]) -> None:
        self.extend(lines, "Event")

    def add(self, line: bytes) -> Event:
        """Check one line and add its event. If anything is raised, call `truncate` to clean up."""
        event = parse(line)
        self._check(event)
        self._remember(event, len(self.events))
        self.lines.append(line)
        self.events.append(event)
        return event

    def extend(self, lines: Iterable[bytes], where: str, first: int = 1) -> None:
        """Add every line or none. An error starts with `where`, then the line's number."""
        with self.lock:
            before = len(self.events)
            number = first
            try:
                for line in lines:
                    if line := line.strip():
                        self.add(line)
                    number += 1
            except BaseException as error:
                self.truncate(before)
                if isinstance(error, FormatError):
                    raise FilmlogError(f"{where} {number}: {error}") from None
                raise

    def truncate(self, n: int) -> None:
        """Keep only the first n events. This also undoes an `add` that failed halfway."""
        del self.events[n:], self.lines[n:]
        self._index()

    def _index(self) -> None:
        self.positions: dict[str, int] = {}
        self._departments: set[str] = set()
        self._artifact_versions, self._lock_versions = Counter[str](), Counter[str]()
        for position, event in enumerate(self.events):
            self._remember(event, position)

    def _remember(self, event: Event, position: int) -> None:
        self.positions[event.id] = position
        self._departments.add(event.actor.department)
        if type(event) is ArtifactCommitted:
            _record_version(
                self._artifact_versions, event.target, event.payload.version, "payload.version"
            )
        elif type(event) is LockChanged:
            for i, lock in enumerate(event.payload.locks):
                _record_version(
                    self._lock_versions, lock.name, lock.version, f"payload.locks.{i}.version"
                )

    def _check(self, event: Event) -> None:
        if event.id in self.positions:
            raise FormatError(
                "id", f"{event.id!r} is taken by an earlier event. Give each its own."
            )
        if event.caused_by is not None and event.caused_by not in self.positions:
            raise FormatError("caused_by", _dangling(event.caused_by, "event"))
        if event.target in self._departments or event.target == event.actor.department:
            fault = f"{event.target!r} is a department. Name an artifact instead."
            raise FormatError("target", fault)
        if event.against is not None:
            name, _, version = event.against.rpartition("@v")
            is_number = version.isdecimal() and len(version) < 13
            if not (is_number and 0 < int(version) <= self._lock_versions[name]):
                fault = f"no lock version {event.against!r} has been set."
                raise FormatError("against", f"{fault} Name one that has, as 'spine@v1'.")
        for id in referred_to(event):
            key, wanted = REFERENCES[event.type]
            if id not in self.positions or self.events[self.positions[id]].type != wanted:
                raise FormatError(f"payload.{key}", _dangling(id, wanted))


def _dangling(id: str, wanted: str) -> str:
    return f"no earlier {wanted} has the id {id!r}. Point at one, or restore the missing line."


def _record_version(versions: Counter[str], name: str, version: int, field: str) -> None:
    if version != versions[name] + 1:
        raise FormatError(
            field,
            f"the next version of {name!r} is {versions[name] + 1}, not {version}. "
            "Correct it, or restore the missing line.",
        )
    versions[name] = version
