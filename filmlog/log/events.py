"""The fields that every event has, and a class for each of the 27 types."""

from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple, TypeGuard, get_args

from pydantic import BeforeValidator

from filmlog.log import payloads
from filmlog.log.notes import AnyNote
from filmlog.log.payloads import Cost
from filmlog.log.record import Count, Record, Shared

YOU = "you"
USER = {"department": YOU, "role": "user", "model": None, "skill": None}


def in_utc(time: datetime) -> datetime:
    """A time with no offset is taken to be in UTC."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is outside the years 1 to 9999") from None


def _time(value: object) -> object:
    # Read here, because pydantic would take text such as "20260302" for seconds since 1970.
    if isinstance(value, str):
        value = datetime.fromisoformat(value.upper())
    return in_utc(value) if isinstance(value, datetime) and value.tzinfo is not UTC else value


class Actor(Record):
    department: str
    role: str
    model: str | None = None
    skill: str | None = None


class Event(Record):
    """One change: who made it, what caused it, and what it cost. It can't be altered.

    `docs/format.md` lists the fields, and the payload of each type.

    >>> event = fl.example()[8]
    >>> event.type, event.actor.department, event.payload.answer
    ('ask.answered', 'you', 'B')
    """

    v: Literal[1] = 1
    id: str
    at: Annotated[datetime, BeforeValidator(_time)] | None = None
    gate: str | None = None
    round: Count
    actor: Shared[Actor]
    caused_by: str | None = None
    type: str
    target: str | None = None
    against: str | None = None
    payload: Record
    cost: Cost | None = None

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        from filmlog.views.reprs import event_text

        return event_text(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from filmlog.views.reprs import event_html

        return event_html(self)


class GateOpened(Event):
    type: Literal["gate.opened"]
    payload: payloads.Opening


class RoundAdvanced(Event):
    type: Literal["round.advanced"]


class GateClosed(Event):
    type: Literal["gate.closed"]
    payload: payloads.Closing


class DeptWoke(Event):
    type: Literal["dept.woke"]
    payload: payloads.Wake

    @property
    def job(self) -> payloads.JobKind:
        """The kind of work that it woke for, by role or else by task. Any other task is `rule`."""
        match self.actor.role, self.payload.task:
            case "critic", _:
                return "review"
            case "renderer", _:
                return "render"
            case "recorder", _:
                return "record"
            case _, "time" | "propose" | "write" | "revise" | "lock" | "relock" as task:
                return task
        return "rule"


class ArtifactProposed(Event):
    type: Literal["artifact.proposed"]
    target: str
    payload: payloads.Proposal


class ArtifactCommitted(Event):
    type: Literal["artifact.committed"]
    target: str
    payload: payloads.Commit


class LockChanged(Event):
    type: Literal["lock.changed"]
    payload: payloads.Locks


class FlagRaised(Event):
    type: Literal["flag.raised"]
    payload: payloads.Flag


class FlagResolved(Event):
    type: Literal["flag.resolved"]
    payload: payloads.Resolution


class RulingIssued(Event):
    type: Literal["ruling.issued"]
    payload: payloads.Ruling


class RevisionRequested(Event):
    type: Literal["revision.requested"]
    payload: payloads.Request


class AskOpened(Event):
    type: Literal["ask.opened"]
    payload: payloads.Ask


class AskAnswered(Event):
    type: Literal["ask.answered"]
    payload: payloads.Answer


class GuessTaken(Event):
    type: Literal["guess.taken"]
    payload: payloads.Guess


class GuessReviewed(Event):
    type: Literal["guess.reviewed"]
    payload: payloads.Verdict


class OfferMade(Event):
    type: Literal["offer.made"]
    payload: payloads.Offer


class OfferTried(Event):
    type: Literal["offer.tried"]
    payload: payloads.OfferDecision


class OfferDismissed(Event):
    type: Literal["offer.dismissed"]
    payload: payloads.OfferDecision


class AssetRendered(Event):
    type: Literal["asset.rendered"]
    payload: payloads.Take


class AssetRejected(Event):
    type: Literal["asset.rejected"]
    payload: payloads.Rejection


class AssetSkipped(Event):
    type: Literal["asset.skipped"]
    payload: payloads.Skip


class PartsWaived(Event):
    type: Literal["parts.waived"]
    payload: payloads.Waiver


class ActivityCompleted(Event):
    type: Literal["activity.completed"]
    payload: payloads.Completion


class ActivityFailed(Event):
    type: Literal["activity.failed"]
    payload: payloads.Failure


class ToolDenied(Event):
    type: Literal["tool.denied"]
    payload: payloads.Denial


class NoteRecorded(Event):
    type: Literal["note.recorded"]
    payload: AnyNote


class DailiesRecorded(Event):
    type: Literal["dailies.recorded"]
    payload: payloads.Dailies


TYPES: dict[str, type[Event]] = {
    get_args(kind.__annotations__["type"])[0]: kind for kind in Event.__subclasses__()
}


class Pointer(NamedTuple):
    """A payload's key that holds the ids of earlier events, and the type that they must have."""

    key: str
    type: str


REFERENCES = {
    "artifact.committed": Pointer("resolves", "flag.raised"),
    "flag.resolved": Pointer("flag", "flag.raised"),
    "ruling.issued": Pointer("flag", "flag.raised"),
    "revision.requested": Pointer("flags", "flag.raised"),
    "ask.answered": Pointer("ask", "ask.opened"),
    "guess.reviewed": Pointer("guess", "guess.taken"),
    "offer.tried": Pointer("offer", "offer.made"),
    "offer.dismissed": Pointer("offer", "offer.made"),
    "asset.rejected": Pointer("asset", "asset.rendered"),
}

CallEnded = ActivityCompleted | ActivityFailed


def referred_to(event: Event) -> tuple[str, ...]:
    """The ids of the earlier events that an event's payload points at."""
    if event.type not in REFERENCES:
        return ()
    ids = event.payload[REFERENCES[event.type].key]
    return (ids,) if isinstance(ids, str) else ids or ()


def is_note(event: Event | None, *kinds: str) -> TypeGuard[NoteRecorded]:
    return type(event) is NoteRecorded and event.payload.kind in kinds


def stands(event: Event | None) -> bool:
    """True for a user's act that the council may not undo. Older logs' acts lack the mark."""
    return bool(event and event.actor.department == YOU and event.payload.get("stands") is True)


def listed(event: Event, key: str) -> list[str]:
    """The texts in a payload's optional list, such as the ids in `quotes`. They are unchecked."""
    items = event.payload.get(key)
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def shared_call(event: Event) -> str | None:
    """The id of the reply behind a ruling that was made with others. Its cause is its own flag."""
    if type(event) is RulingIssued and event.caused_by == event.payload.flag:
        return next(reversed(listed(event, "calls")), None)
    return None


def is_bookkeeping(event: Event) -> bool:
    """Whether an event only records how the film was run, such as a fork or a spent budget."""
    if type(event) is ToolDenied:
        return event.payload.budget is not None
    return is_note(event, "fork", "settings", "crash", "intervention")
