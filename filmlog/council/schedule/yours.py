"""What the user has written, moved or set by hand, which the council's work must leave alone."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from filmlog.log import Event, events as ev
from filmlog.projections.running_time import seconds_of
from filmlog.projections.state import State


class Edit(NamedTuple):
    """The user's edits to one part."""

    fields: dict[str, Any]
    commit: ev.ArtifactCommitted  # The latest of them.
    rewording: ev.ArtifactCommitted | None  # The latest that changed more than its seconds.


@dataclass
class Yours:
    """A key of two names is an artifact and one of its parts."""

    # These come from every edit.
    seconds: dict[tuple[str, str], float] = field(default_factory=dict)
    ordered: set[str] = field(default_factory=set)  # The artifacts whose parts were moved.

    # These come only from acts that are marked to stand, so that older films replay as they were.
    given: set[str] = field(default_factory=set)  # The artifacts whose first version is the user's.
    edits: dict[tuple[str, str], Edit] = field(default_factory=dict)
    dropped: set[tuple[str, str]] = field(default_factory=set)
    orderings: dict[str, ev.ArtifactCommitted] = field(default_factory=dict)
    locks: set[str] = field(default_factory=set)

    def note(self, act: Event, film: State) -> None:
        """Take in one of the user's acts. `film` is as it stood just before."""
        if isinstance(act, ev.LockChanged) and ev.stands(act):
            self.locks |= {lock.name for lock in act.payload.locks}
        if not isinstance(act, ev.ArtifactCommitted):
            return
        name, before = act.target, film.artifacts.get(act.target)
        was = {part.id: part for part in before.payload.parts} if before else {}
        now = {part.id: part for part in act.payload.parts}
        is_moved = [id for id in now if id in was] != [id for id in was if id in now]
        if is_moved:
            self.ordered.add(name)
        for id, part in now.items():
            if seconds_of(part) != (seconds_of(was[id]) if id in was else 0):
                self.seconds[name, id] = seconds_of(part)
        if not ev.stands(act):
            return

        if not before:
            self.given.add(name)
        if is_moved or not before:
            self.orderings[name] = act
        self.dropped |= {(name, id) for id in was.keys() - now.keys()}
        for id, part in now.items():
            old = was[id].plain() if id in was else {"id": id}
            if changed := {k: value for k, value in part.plain().items() if old.get(k) != value}:
                earlier = self.edits.get((name, id), Edit({}, act, None))
                rewording = act if changed.keys() - {"seconds"} else earlier.rewording
                self.edits[name, id] = Edit(earlier.fields | changed, act, rewording)

    def wrote(self, commit: ev.ArtifactCommitted, id: str | None) -> dict[str, Any]:
        """The fields of a part that still read, in this version, as the user wrote them."""
        if not (edit := self.edits.get((commit.target, str(id)))):
            return {}
        part = next((part.plain() for part in commit.payload.parts if part.id == id), {})
        return {name: value for name, value in edit.fields.items() if part.get(name) == value}
