"""The events in memory, and the rules that hold between them."""

from bisect import bisect_left
from collections.abc import Iterable
from threading import RLock
from typing import Any

from filmlog.errors import FilmlogError
from filmlog.log.bulk import in_bulk
from filmlog.log.events import ArtifactCommitted, Event, LockChanged, line_of
from filmlog.log.parsing import Breach, parse
from filmlog.log.record import Record

# For each type that points back: the payload's key, and the type that it must point at.
REFERENCES = {
    "artifact.committed": ("resolves", "flag.raised"),
    "flag.resolved": ("flag", "flag.raised"),
    "ruling.issued": ("flag", "flag.raised"),
    "revision.requested": ("flags", "flag.raised"),
    "ask.answered": ("ask", "ask.opened"),
    "guess.reviewed": ("guess", "guess.taken"),
    "offer.tried": ("offer", "offer.made"),
    "offer.dismissed": ("offer", "offer.made"),
    "asset.rejected": ("asset", "asset.rendered"),
}


class History:
    """Every event, shared by a log and its slices."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.memos: dict[object, Any] = {}
        self.lock = RLock()
        # Forks share this dict, so that forking needn't copy it, until two of them put one id in
        # different places. `position` tells one fork's entries from another's.
        self.index: dict[str, int] = {}
        # Where each department first acted, and where each artifact and lock got each version.
        self.departments: dict[str, int] = {}
        self.commits: dict[str, list[int]] = {}
        self.locks: dict[str, list[int]] = {}
        self._lock_versions: set[str] = set()  # Those that `against` was found to name rightly.

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (), list(map(line_of, self.events))

    def __setstate__(self, lines: list[bytes]) -> None:
        self.extend(lines, "Event")

    def position(self, id: str) -> int | None:
        i = self.index.get(id)
        return i if i is not None and i < len(self.events) and self.events[i].id == id else None

    def add(self, line: bytes) -> Event:
        """Take in one line. Hold the lock, and `cut` back if anything is raised."""
        event, n = parse(line), len(self.events)
        fields = event.__dict__  # Several times quicker than a model's attributes.
        id, cause, against = fields["id"], fields["caused_by"], fields["against"]
        if self.index.setdefault(id, n) != n:
            if self.position(id) is not None:
                raise Breach("id", f"{id!r} is taken by an earlier event. Give each its own.")
            self.index = self.index | {id: n}
        if cause is not None and self.position(cause) is None:
            raise Breach("caused_by", _dangling(cause, "event"))
        self.departments.setdefault(fields["actor"].department, n)
        if fields["target"] in self.departments:
            raise Breach("target", f"{event.target!r} is a department. Name an artifact instead.")
        if against is not None and against not in self._lock_versions:
            self._check_against(against)
        if reference := REFERENCES.get(fields["type"]):
            self._check_references(fields["payload"], *reference)
        if type(event) is ArtifactCommitted:
            _count_version(self.commits, event.target, event.payload.version, n, "payload.version")
        elif type(event) is LockChanged:
            for i, lock in enumerate(event.payload.locks):
                _count_version(self.locks, lock.name, lock.version, n, f"payload.locks.{i}.version")
        self.events.append(event)
        return event

    def extend(self, lines: Iterable[bytes], where: str, first: int = 1) -> None:
        """Take in every line or none. A fault is reported as `where` and the line's number."""
        with self.lock, in_bulk():
            n, number = len(self.events), first
            try:
                for line in lines:
                    if line := line.strip():
                        self.add(line)
                    number += 1
            except BaseException as error:
                self.cut(n)
                if isinstance(error, Breach):
                    raise FilmlogError(f"{where} {number}: {error}") from None
                raise

    def cut(self, n: int) -> None:
        """Take back all but the first n events, and any part of one that was being added."""
        del self.events[n:]
        self._inherit(self, n)

    def upto(self, n: int) -> "History":
        """A history that starts with the first n events of this one, and goes its own way."""
        copy = History()
        with self.lock:
            copy.events, copy.index = self.events[:n], self.index
            copy._inherit(self, n)
        return copy

    def _inherit(self, source: "History", n: int) -> None:
        self.departments = {name: i for name, i in source.departments.items() if i < n}
        self.commits, self.locks = _before(source.commits, n), _before(source.locks, n)
        self._lock_versions = set()
        self.memos = {key: it.upto(n) for key, it in source.memos.items() if hasattr(it, "upto")}

    def _check_against(self, against: str) -> None:
        name, _, version = against.rpartition("@v")
        known = len(self.locks.get(name, ()))
        if not (version.isdecimal() and len(version) < 13 and 0 < int(version) <= known):
            raise Breach(
                "against",
                f"no lock version {against!r} has been set. Name one that has, as 'spine@v1'.",
            )
        self._lock_versions.add(against)

    def _check_references(self, payload: Record, key: str, wanted: str) -> None:
        ids = getattr(payload, key)
        for id in (ids,) if isinstance(ids, str) else ids or ():
            i = self.position(id)
            if i is None or self.events[i].type != wanted:
                raise Breach(f"payload.{key}", _dangling(id, wanted))


def _before(positions: dict[str, list[int]], n: int) -> dict[str, list[int]]:
    return {name: kept for name, at in positions.items() if (kept := at[: bisect_left(at, n)])}


def _dangling(id: str, wanted: str) -> str:
    return f"no earlier {wanted} has the id {id!r}. Point at one, or restore the missing line."


def _count_version(seen: dict[str, list[int]], name: str, version: int, n: int, field: str) -> None:
    earlier = seen.setdefault(name, [])
    if version != len(earlier) + 1:
        raise Breach(
            field,
            f"the next version of {name!r} is {len(earlier) + 1}, not {version}. "
            "Correct it, or restore the missing line.",
        )
    earlier.append(n)
