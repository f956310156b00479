"""Why an event happened, what came of it, and what its department had in front of it."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from filmlog.errors import checked_count
from filmlog.log import Event, Log, events as ev, snapshot
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.chains import (
    check_part,
    chosen_proposal,
    gathered_calls,
    ruling_or_flag,
    trail,
    with_every_call,
)
from filmlog.projections.event_table import events
from filmlog.projections.frames import TEXT
from filmlog.projections.index import latest

# Tracing an event back to its wake, or a call back to its flag, stops at these types.
FRESH_STARTS = {
    "artifact.committed",
    "lock.changed",
    "gate.opened",
    "gate.closed",
    "round.advanced",
}


def _causes(log: Log, id: str) -> Iterator[Event]:
    """The event, its cause, that one's cause, and so on."""
    event = log[log.position(id)]
    yield event
    while event.caused_by is not None:
        event = log[event.caused_by]
        yield event


def _rows_of(log: Log, found: Iterator[Event]) -> pl.DataFrame:
    return events(log)[pl.Series([log.position(event.id) for event in found], dtype=pl.UInt32)]


def why(log: Log, id: str, limit: int | None = None, part: str | None = None) -> pl.DataFrame:
    """The rows of `events` from an event back through its causes, to where the chain starts.

    Args:
        log: A log, or a slice of one.
        id: The event's id, or the start of it.
        limit: The most rows to return.
        part: The part that you are asking about, such as `shot-4`. One revision can answer several
            flags. The chain goes through the flag on this part, and otherwise through the first.
            It passes over the versions that left the part alone.

    >>> log = fl.example()
    >>> revision = fl.blame(log, "shot_list").filter(part="shot-4")["event"].item()
    >>> fl.why(log, revision, part="shot-4").filter(type="flag.raised")["department"][0]
    'edit'
    """
    log = snapshot(log)
    if limit is not None:
        limit = checked_count("limit", limit, least=0)
    if part is None:
        causes = _causes(log, id)
    else:
        check_part(log, id, part)
        causes = (event for event, _ in trail(log, id, part))
    return _rows_of(log, islice(with_every_call(log, causes), limit))


def effects(log: Log, id: str) -> pl.DataFrame:
    """The rows of `events` that an event caused, directly or through others, in the log's order.

    That includes what it went into along with other events, as a ruling goes into a revision.

    Args:
        log: A log, or a slice of one.
        id: The event's id, or the start of it.

    >>> log = fl.example()
    >>> fl.effects(log, log[8].id)["type"][0]
    'artifact.committed'
    """
    log = snapshot(log)
    found, to_visit = dict[str, Event](), [log[log.position(id)]]
    while to_visit:
        for effect in direct_effects(log, to_visit.pop()):
            if effect.id not in found:
                found[effect.id] = effect
                to_visit.append(effect)
    return _rows_of(log, iter(found.values())).sort("n")


def direct_effects(log: Log, event: Event) -> list[Event]:
    """The events that this one caused or went into, in the log's order."""
    found = latest(log, ("caused_by", event.id)).items + latest(log, ("gathers", event.id)).items
    if isinstance(event, ev.ArtifactProposed):
        siblings = latest(log, ("caused_by", event.caused_by)).items
        answers = (answer for ask in siblings for answer in latest(log, ("about", ask.id)).items)
        found += [answer for answer in answers if chosen_proposal(log, answer) is event]
    return sorted(set(found), key=lambda effect: log.position(effect.id))


def wake_of(log: Log, id: str) -> ev.DeptWoke | None:
    """The wake in which an event was decided. None if no model decided it."""
    decided = log[log.position(id)]
    if type(decided) is ev.ArtifactCommitted and decided.caused_by:
        decided = chosen_proposal(log, log[decided.caused_by]) or decided
    for event in _causes(log, decided.id):
        by_another = event.actor.department != decided.actor.department
        if by_another or event.actor.role != decided.actor.role:
            return None
        if isinstance(event, ev.DeptWoke):
            return event
        if isinstance(event, ev.RulingIssued) and ev.shared_call(event):
            return next((wake_of(log, call.id) for call in gathered_calls(log, event)), None)
        if event is not decided and event.type in FRESH_STARTS:
            return None
    return None


def wakes_behind(log: Log, id: str, part: str | None = None) -> list[ev.DeptWoke]:
    """The wake of each call that decided an event. With a `part`, only that part's own, if any.

    A request for a revision gathers its flags' rulings, and a ruling may gather two calls. A
    critic's rewrite that was put in as it stood gathers the review and the ruling.
    """
    event = log[log.position(id)]
    cause = log[event.caused_by] if event.caused_by else None
    sources: list[Event] = []
    if isinstance(event, ev.RulingIssued):
        sources = gathered_calls(log, event)
    elif isinstance(event, ev.RevisionRequested) and isinstance(cause, ev.RulingIssued):
        own = ruling_or_flag(log, event, part)
        before = log[: log.position(event.id)]
        flags = event.payload.flags
        about = (later for flag in flags for later in latest(before, ("about", flag)).items)
        sources = [each for each in ([own] if own else about) if isinstance(each, ev.RulingIssued)]
    elif isinstance(event, ev.ArtifactCommitted) and isinstance(cause, ev.RulingIssued):
        sources = [log[cause.payload.flag], cause]
    if sources:
        return [wake for source in sources for wake in wakes_behind(log, source.id)]
    wake = wake_of(log, id)
    return [wake] if wake else []


def outcome_of(log: Log, wake: ev.DeptWoke) -> ev.CallEnded | None:
    """How this attempt ended. A tool that ran meanwhile may name the wake as its cause too."""
    effects = latest(log, ("caused_by", wake.id)).items
    ends = (effect for effect in effects if isinstance(effect, ev.CallEnded))
    return next((end for end in ends if end.payload.kind != "tool"), None)


def first_attempt(log: Log, wake: ev.DeptWoke) -> ev.DeptWoke:
    """The wake that began a call. That is this wake, unless it retries one that failed."""
    while True:
        causes = (cause for cause in _causes(log, wake.id) if not ev.is_note(cause, "retry"))
        match list(islice(causes, 1, 3)):
            case [ev.ActivityFailed(), ev.DeptWoke() as earlier] if earlier.payload == wake.payload:
                wake = earlier
            case _:
                return wake


def last_outcome(log: Log, id: str) -> ev.CallEnded | None:
    """How the call behind an event ended: its reply, after any retries, or its last failure."""
    if not (wake := wake_of(log, id)):
        return None
    first = first_attempt(log, wake)
    last = None
    for event in log.since(log.position(wake.id)):
        if isinstance(event, ev.CallEnded) and event.payload.kind != "tool":
            attempt = wake_of(log, event.id)
            if attempt and first_attempt(log, attempt) is first:
                last = event
                if isinstance(event, ev.ActivityCompleted):
                    break
    return last


def bundle(log: Log, id: str, part: str | None = None) -> pl.DataFrame:
    """All that the model was given when it decided an event, with a row for each part.

    Args:
        log: A log, or a slice of one.
        id: The event's id, or the start of it. If no model decided it, the table is empty.
        part: As in `fl.why`. An event that gathers several calls gives this part's own. Otherwise
            it gives them all, with each name after its wake's number, as `event 101: task`.

    >>> log = fl.example()
    >>> fl.bundle(log, log[3].id)["name"].to_list()
    ['skill', 'brief', 'task', 'reply_schema']
    """
    log = snapshot(log)
    if part is not None:
        check_part(log, id, part)
    wakes = wakes_behind(log, id, part)
    rows = []
    for wake in wakes:
        call = f"event {log.position(wake.id) + 1}: " if len(wakes) > 1 else ""
        rows += [(call + given.name, given.text) for given in whole_bundle(log, wake)]
    return pl.DataFrame(rows, {"name": TEXT, "text": TEXT}, orient="row")
