"""Finding events by what they are, without searching the log."""

from collections.abc import Hashable
from typing import cast

from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import SettingsNote
from filmlog.projections.timeline import Timeline, Window

_REMARKS = ("flag.raised", "guess.taken", "offer.made", "ask.opened", "tool.denied")


class _Index(Timeline):
    def apply(self, event: Event) -> None:
        self.remember(("type", event.type), event)
        if event.caused_by:
            self.remember(("caused_by", event.caused_by), event)
        for id in self._gathered_by(event):
            self.remember(("gathers", id), event)
        for id in ev.referred_to(event):
            self.remember(("about", id), event)
        is_remark = event.type in _REMARKS
        if type(event) is ev.NoteRecorded:
            self.remember(("note", event.payload.kind), event)
            is_remark = event.payload.kind in (None, "observation")
        if is_remark:
            self.remember(("remarks", event.target), event)
            self.remember("remarks", event)
        if not self.at(self.n, ("department", event.actor.department)):
            self.remember(("department", event.actor.department), event)
            self.remember("departments", event.actor.department)

    def _gathered_by(self, event: Event) -> list[str]:
        """The ids of the events that went into this one, though it can name only one cause."""
        if type(event) is ev.DeptWoke:
            return [*ev.listed(event, "flags"), *ev.listed(event, "quotes")]
        if type(event) is ev.RulingIssued:
            self.remember(("ruling", event.payload.flag), event.id)
            return ev.listed(event, "calls")
        if type(event) is ev.RevisionRequested:
            return [self.at(self.n, ("ruling", flag), flag) for flag in event.payload.flags]
        return ev.listed(event, "quotes") if ev.is_note(event, "result") else []


def latest(log: Log, key: Hashable, limit: int | None = None, skip: int = 0) -> Window:
    """The last `limit` items under a key, in the log's order. With no limit, all of them.

    `skip` leaves out that many of the newest. To count the items, give a `limit` of 0 and read
    `total`. The keys are:

    ("type", type): the events of that type.
    ("note", kind): the notes of that kind.
    ("caused_by", id): the events that this event caused directly.
    ("gathers", id): the events that this one went into with others, as a ruling into a request.
    ("about", id): the events whose payloads point at this event, as a ruling does at its flag.
    ("remarks", artifact): its flags, guesses, offers, asks and notes. "remarks" is all of them.
    "departments": the departments' names, in the order that they first acted.
    """
    return _Index.of(log).window(len(log), key, len(log) if limit is None else limit, skip)


def notes(log: Log, kind: str) -> list[ev.NoteRecorded]:
    return latest(log, ("note", kind)).items


def settings_notes(log: Log) -> list[tuple[Event, SettingsNote]]:
    """Each `settings` note, with its payload."""
    return [(note, cast(SettingsNote, note.payload)) for note in notes(log, "settings")]


def inherited_count(log: Log) -> int:
    """How many events came before the log's last fork. It is 0 if the log isn't a fork."""
    forks = notes(log, "fork")
    return log.position(forks[-1].id) if forks else 0


def import_note(log: Log) -> ev.NoteRecorded | None:
    """The log's first event, if the log was read from another system's trace."""
    first = next(iter(log.unsliced()), None)
    return first if ev.is_note(first, "import") else None
