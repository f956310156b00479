"""A chain of causes, shaped for reading.

It differs from following `caused_by` in two ways. It stays with one part, such as a shot, where a
revision answers flags on several. And each wake and call is folded into the event that it produced.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from filmlog.errors import unknown
from filmlog.log import Event, Log, events as ev, snapshot
from filmlog.projections.index import latest
from filmlog.projections.spend import NOTHING, Spend, paid_for
from filmlog.projections.versions import latest_version, version_made_by


@dataclass
class Link:
    """One step of a chain. It includes the wakes and calls that produced its event."""

    event: Event
    n: int  # The event's number, counted from 1.
    part: str | None  # The part that the chain is about at this point.
    paid: Spend = NOTHING
    failures: int = 0
    # For a revision request with several flags and none on the part: all of those flags.
    flags: tuple[Event, ...] = ()
    quoted: tuple[Event, ...] = ()  # For an agent's call that quotes several replies: all of them.
    left_alone: bool = False  # Whether this is a commit that didn't change the part.


def chain(log: Log, id: str, part: str | None = None) -> Iterator[Link]:
    """The steps from an event back to where its chain starts."""
    log = snapshot(log)
    link = None
    for event, about in trail(log, id, part):
        if not link or not _is_folded_into(event, link.event):
            if link:
                yield link
            link = Link(event, log.position(event.id) + 1, about)
            is_request = isinstance(event, ev.RevisionRequested) and len(ev.referred_to(event)) > 1
            if is_request and not ruling_or_flag(log, event, about):
                link.flags = tuple(log[flag] for flag in ev.referred_to(event))
            if isinstance(event, ev.RulingIssued):
                link.paid = Spend.total(_share_of(log, call) for call in _other_calls(log, event))
            link.left_alone = bool(_earlier_author(log, event, about))
        link.paid = link.paid.plus(paid_for(event))
        link.quoted = link.quoted or tuple(quoted_replies(log, event))
        if event is not link.event and isinstance(event, ev.ActivityFailed):
            link.failures += 1
    if link:
        yield link


def _share_of(log: Log, call: Event) -> Spend:
    """A ruling's share of a call that ruled on several flags."""
    flags = ev.listed(log[call.caused_by or ""], "flags")
    return paid_for(call).times(1 / len(flags)) if flags else paid_for(call)


def _is_folded_into(event: Event, result: Event) -> bool:
    """Whether an event is only the work that produced `result`, and needs no step of its own."""
    if isinstance(event, ev.ActivityCompleted):
        is_work = isinstance(result, ev.CallEnded | ev.DeptWoke)
        is_theirs = event.actor.department == result.actor.department
        # Outside a film, a reply doesn't become other events, so it is a step with its own cost.
        is_a_films = event.gate is not None
        return event.payload.kind != "tool" and is_a_films and is_theirs and not is_work
    if isinstance(event, ev.ActivityFailed):
        return event.payload.retryable and not ev.is_note(result, "retry", "skip")
    return isinstance(event, ev.DeptWoke)


def trail(log: Log, id: str, part: str | None) -> Iterator[tuple[Event, str | None]]:
    """An event and its causes, each with the part that the chain is about at that event.

    It follows `caused_by`, with three exceptions. From a version that left the part alone, it goes
    to the one that last changed it. From a request for a revision, it goes to the ruling on that
    part. From a choice between proposals, it goes to the one that was chosen.
    """
    event: Event | None = log[log.position(id)]
    artifact = None
    while event:
        if isinstance(event, ev.FlagRaised):
            part = event.payload.part
        elif part and artifact and event.target not in (None, artifact):
            part = _part_behind(log, id, artifact, part, event.target)
        artifact = event.target or artifact
        yield event, part
        id = event.id
        cause = log[event.caused_by] if event.caused_by else None
        event = (
            _earlier_author(log, event, part)
            or ruling_or_flag(log, event, part)
            or _chosen_at(log, event)
            or cause
        )


def with_every_call(log: Log, causes: Iterable[Event]) -> Iterator[Event]:
    """The causes, and the other calls that went into them, each followed by its wake.

    A ruling's other calls come before its flag. The other replies that a request quotes come
    straight after it.
    """
    flag, for_ruling = None, list[Event]()
    for event in causes:
        if event.id == flag:
            yield from _with_wakes(log, for_ruling)
        elif type(event) is ev.RulingIssued:
            flag, for_ruling = event.payload.flag, _other_calls(log, event)
        yield event
        if quoted := quoted_replies(log, event):
            yield from _with_wakes(log, (call for call in quoted if call.id != event.caused_by))


def _with_wakes(log: Log, calls: Iterable[Event]) -> Iterator[Event]:
    return (event for call in calls for event in (call, log[call.caused_by or ""]))


def gathered_calls(log: Log, ruling: ev.RulingIssued) -> list[Event]:
    """The replies that a ruling lists, as when the director saw two versions in both orders."""
    return _listed_calls(log, ruling, "calls")


def quoted_replies(log: Log, event: Event) -> list[Event]:
    """The replies that an agent's request or result quotes, if it quotes more than one."""
    may_quote = type(event) is ev.DeptWoke or ev.is_note(event, "result")
    return _listed_calls(log, event, "quotes") if may_quote else []


def _listed_calls(log: Log, event: Event, key: str) -> list[Event]:
    found = (log.find(id) for id in ev.listed(event, key))
    earlier = (log[n] for n in found if n is not None and n < log.position(event.id))
    return [call for call in earlier if isinstance(call, ev.CallEnded) and call.caused_by]


def _other_calls(log: Log, ruling: ev.RulingIssued) -> list[Event]:
    return [call for call in gathered_calls(log, ruling) if call.id != ruling.caused_by]


def _earlier_author(log: Log, commit: Event, part: str | None) -> Event | None:
    """If this commit left the part as it was, the one that last changed it."""
    if part and isinstance(commit, ev.ArtifactCommitted):
        author = version_made_by(log, commit).changed_in.get(part)
        return author if author and author.id != commit.id else None
    return None


def _chosen_at(log: Log, ask: Event) -> Event | None:
    if isinstance(ask, ev.AskOpened):
        for answer in latest(log, ("about", ask.id), 1).items:
            return chosen_proposal(log, answer)
    return None


def _part_behind(log: Log, id: str, artifact: str, part: str, source: str | None) -> str | None:
    """The part of `source` that `part` referred to as of event `id`, such as a clip's shot."""
    then = log[: log.position(id) + 1]
    own, theirs = latest_version(then, artifact), latest_version(then, source)
    if not own or not theirs or part not in own.parts:
        return None
    values = own.parts[part].plain().values()
    return next(
        (value for value in values if isinstance(value, str) and value in theirs.parts), None
    )


def ruling_or_flag(log: Log, request: Event, part: str | None) -> Event | None:
    """The ruling on a request's flag about this part; or the flag, if it had no ruling."""
    if part and isinstance(request, ev.RevisionRequested):
        before = log[: log.position(request.id)]
        for id in request.payload.flags:
            if (flag := log.typed(id, ev.FlagRaised)).payload.part == part:
                about = latest(before, ("about", flag.id)).items
                return next((e for e in about if isinstance(e, ev.RulingIssued)), flag)
    return None


def chosen_proposal(log: Log, answer: Event) -> Event | None:
    """If the event is an answer that chose between proposals, the one that it chose."""
    if isinstance(answer, ev.AskAnswered) and answer.caused_by == answer.payload.ask:
        for event in latest(log, ("caused_by", log[answer.payload.ask].caused_by)).items:
            is_proposal = isinstance(event, ev.ArtifactProposed)
            if is_proposal and event.payload.option == answer.payload.answer:
                return event if log.position(event.id) < log.position(answer.payload.ask) else None
    return None


def check_part(log: Log, id: str, part: str) -> None:
    """If the event is a commit, raise an error unless it has this part."""
    event = log[log.position(id)]
    if isinstance(event, ev.ArtifactCommitted):
        ids = [held.id for held in event.payload.parts]
        if part not in ids:
            raise unknown("part", part, ids)
