"""The envelope that every event shares, and the 27 types."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import BeforeValidator

from filmlog.log import payloads
from filmlog.log.payloads import Cost
from filmlog.log.record import Count, Record

YOU = "you"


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
    """One change: who made it, what caused it, and what it cost."""

    __slots__ = ("_line",)
    if TYPE_CHECKING:
        _line: bytes  # The JSON that it was read from, which copies of the log repeat exactly.

    v: Literal[1] = 1
    id: str
    at: Annotated[datetime, BeforeValidator(_time)] | None = None
    gate: str | None = None
    round: Count
    actor: Actor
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
    payload: payloads.OnOffer


class OfferDismissed(Event):
    type: Literal["offer.dismissed"]
    payload: payloads.OnOffer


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
    payload: payloads.Note


class DailiesRecorded(Event):
    type: Literal["dailies.recorded"]
    payload: payloads.Dailies


TYPES: dict[str, type[Event]] = {
    get_args(kind.__annotations__["type"])[0]: kind for kind in Event.__subclasses__()
}


def line_of(event: Event) -> bytes:
    return event._line


def is_note(event: Event, *kinds: str) -> bool:
    return isinstance(event, NoteRecorded) and event.payload.kind in kinds
