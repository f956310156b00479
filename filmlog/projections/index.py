"""Finding events by what they are, without searching the log."""

from collections.abc import Hashable

from filmlog.log import Event, Log, events as ev
from filmlog.projections.timeline import Timeline, Window

_REMARKS = ("flag.raised", "guess.taken", "offer.made", "ask.opened", "tool.denied")


class _Index(Timeline):
    def apply(self, event: Event) -> None:
        self.note(("type", event.type), event)
        if event.caused_by:
            self.note(("caused_by", event.caused_by), event)
        for id in ev.referred_to(event):
            self.note(("about", id), event)
        is_remark = event.type in _REMARKS
        if type(event) is ev.NoteRecorded:
            self.note(("note", event.payload.kind), event)
            is_remark = event.payload.kind in (None, "observation")
        if is_remark:
            self.note(("remarks", event.target), event)
            self.note("remarks", event)


class _Departments(Timeline):
    def apply(self, event: Event) -> None:
        if not self.at(self.n, event.actor.department):
            self.note(event.actor.department, event)


def latest(log: Log, key: Hashable, limit: int | None = None, skip: int = 0) -> Window:
    """The last events under a key, in the log's order. With no limit, all of them.

    The keys are `("type", type)`, `("note", kind)`, `("caused_by", id)`, `("about", id)` for events
    whose payload points at that id, `("remarks", artifact)`, and `"remarks"` for all remarks.
    """
    return _Index.of(log).window(len(log), key, len(log) if limit is None else limit, skip)


def departments(log: Log) -> list[str]:
    """The departments that have acted, in the order that they first did."""
    return list(_Departments.of(log).all_at(len(log)))
