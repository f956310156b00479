"""The film's state after n events: its artifacts, locks, open flags and so on."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from filmlog.log import Event, Log, events as ev, snapshot
from filmlog.log.payloads import Lock, Part
from filmlog.projections.timeline import Timeline

RENDER_SHEET = "render_sheet"
_COPY_EVERY = 32  # The fewest events between two cached copies of the state.


@dataclass(frozen=True, slots=True)
class Gate:
    opened: ev.GateOpened
    round: int
    round_cap: int
    waived: frozenset[str] = frozenset()
    closed: ev.GateClosed | None = None

    @property
    def reason(self) -> str | None:
        """Why it closed, if it has."""
        return self.closed.payload.reason if self.closed else None


class HeldLock(NamedTuple):
    lock: Lock
    event: ev.LockChanged


class Reader(NamedTuple):
    """A department and a lock: the key for which version of that lock the department last read."""

    department: str
    lock: str


@dataclass(frozen=True, slots=True)
class Item:
    """A line of the render sheet, and what has happened to it since it last changed."""

    part: Part
    written: ev.ArtifactCommitted
    takes: tuple[ev.AssetRendered, ...] = ()
    rejections: tuple[ev.AssetRejected, ...] = ()
    skipped: ev.AssetSkipped | None = None

    @property
    def accepted(self) -> ev.AssetRendered | None:
        rejected = {event.payload.asset for event in self.rejections}
        return next((take for take in reversed(self.takes) if take.id not in rejected), None)

    @property
    def earlier_rejections(self) -> list[ev.AssetRejected]:
        """Those of takes from before it last changed. Their reasons still hold."""
        held = {take.id for take in self.takes}
        return [event for event in self.rejections if event.payload.asset not in held]

    @property
    def status(self) -> str:
        return "accepted" if self.accepted else "skipped" if self.skipped else "pending"


@dataclass(repr=False)
class State:
    """The film as it is now. Most things are kept as the event that last set them.

    `flags`, `asks`, `offers`, `guesses` and `failures` hold only the open ones, by event id.
    """

    n: int = 0
    brief: ev.GateOpened | None = None
    guessed_seconds: float | None = None  # The running time, if a model proposed it.
    gates: dict[str | None, Gate] = field(default_factory=dict)
    gate: Gate | None = None  # The one last opened.
    artifacts: dict[str, ev.ArtifactCommitted] = field(default_factory=dict)
    proposals: dict[tuple[str, str], ev.ArtifactProposed] = field(default_factory=dict)
    locks: dict[str, HeldLock] = field(default_factory=dict)
    flags: dict[str, ev.FlagRaised] = field(default_factory=dict)
    rulings: dict[str, ev.RulingIssued] = field(default_factory=dict)  # By open flag.
    requests: dict[str | None, ev.RevisionRequested] = field(default_factory=dict)  # By artifact.
    asks: dict[str, ev.AskOpened] = field(default_factory=dict)
    offers: dict[str, ev.OfferMade] = field(default_factory=dict)
    guesses: dict[str, ev.GuessTaken] = field(default_factory=dict)
    failures: dict[str, ev.ActivityFailed] = field(default_factory=dict)
    wakes: dict[str, ev.DeptWoke] = field(default_factory=dict)  # Each department's latest.
    seen: dict[Reader, int] = field(default_factory=dict)  # The lock version that was last read.
    items: dict[str, Item] = field(default_factory=dict)
    dailies: tuple[ev.DailiesRecorded, ...] = ()

    def __repr__(self) -> str:
        return f"<State after {self.n:,} events: {', '.join(self.artifacts) or 'no artifacts'}>"

    @property
    def unwritten(self) -> list[str]:
        """What the open gate needs that is neither written nor waived."""
        if not self.gate or self.gate.closed:
            return []
        needs = self.gate.opened.payload.needs
        return [need for need in needs if need not in self.gate.waived and not self._holds(need)]

    def copy(self) -> Self:
        """An independent copy. Only the dicts need copying, since what they hold is frozen."""
        twin = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict):
                setattr(twin, name, value.copy())
        return twin

    def apply(self, event: Event) -> None:
        """Update the state with the next event."""
        self.n += 1
        self.failures.pop(event.caused_by or "", None)  # A retry or a skip settles a failure.
        for flag in flags_closed_by(event):
            self.flags.pop(flag, None)
            self.rulings.pop(flag, None)
        match event:
            case ev.DeptWoke(actor=actor, payload=wake):
                self.wakes[actor.department] = event
                for name, version in wake.locks.items():
                    self.seen[Reader(actor.department, name)] = version
            case ev.ArtifactCommitted():
                self.artifacts[event.target] = event
                self.requests.pop(event.target, None)
                if event.target == RENDER_SHEET:
                    self._replace_items(event)
            case ev.NoteRecorded(payload=note):
                if note.kind == "settings" and note.round_cap is not None:
                    self._change_gate(round_cap=note.round_cap)
            case ev.FlagRaised():
                self.flags[event.id] = event
            case ev.RulingIssued(payload=ruling) if ruling.flag in self.flags:
                self.rulings[ruling.flag] = event
            case ev.RevisionRequested():
                self.requests[event.target] = event
            case ev.GateOpened(payload=opening):
                self.gate = self.gates[event.gate] = Gate(event, event.round, opening.round_cap)
                if opening.brief is not None:
                    self.brief = event
            case ev.RoundAdvanced():
                self._change_gate(round=event.round)
            case ev.GateClosed():
                self._change_gate(closed=event)
                self.asks = {}
            case ev.PartsWaived(payload=waiver) if self.gate:
                self._change_gate(waived=self.gate.waived.union(waiver.parts))
                self.asks = {
                    id: ask for id, ask in self.asks.items() if ask.target not in waiver.parts
                }
            case ev.DailiesRecorded():
                self.dailies += (event,)
            case ev.ArtifactProposed(payload=proposal):
                self.proposals[event.target, proposal.option] = event
            case ev.LockChanged(payload=change):
                self.locks |= {lock.name: HeldLock(lock, event) for lock in change.locks}
            case ev.AskOpened():
                self.asks[event.id] = event
            case ev.AskAnswered(payload=answer):
                self.asks.pop(answer.ask, None)
            case ev.GuessTaken(payload=guess):
                self.guesses[event.id] = event
                self.guessed_seconds = guess.seconds or self.guessed_seconds
            case ev.GuessReviewed(payload=review):
                self.guesses.pop(review.guess, None)
                self.guessed_seconds = review.seconds or self.guessed_seconds
            case ev.OfferMade():
                self.offers[event.id] = event
            case ev.OfferTried(payload=choice) | ev.OfferDismissed(payload=choice):
                self.offers.pop(choice.offer, None)
            case ev.ActivityFailed():
                self.failures[event.id] = event
            case ev.AssetRendered(payload=take) if take.item in self.items:
                item = self.items[take.item]
                self.items[take.item] = replace(item, takes=(*item.takes, event))
            case ev.AssetRejected(payload=rejection):
                for name, item in self.items.items():
                    if any(held.id == rejection.asset for held in item.takes):
                        self.items[name] = replace(item, rejections=(*item.rejections, event))
            case ev.AssetSkipped(payload=skip) if skip.item in self.items:
                self.items[skip.item] = replace(self.items[skip.item], skipped=event)

    def _holds(self, need: str) -> bool:
        name, _, part = need.partition("/")
        commit = self.artifacts.get(name)
        return commit is not None and (not part or any(p.id == part for p in commit.payload.parts))

    def _change_gate(self, **changes: Any) -> None:
        if self.gate and not self.gate.closed:
            self.gate = self.gates[self.gate.opened.gate] = replace(self.gate, **changes)

    def _replace_items(self, sheet: ev.ArtifactCommitted) -> None:
        """An item that has changed loses its takes, but not your reason for rejecting one.

        One that you skipped stays skipped, unless you edit it on the sheet yourself.
        """
        before, self.items = self.items, {}
        for part in sheet.payload.parts:
            item = before.get(part.id, Item(part, sheet))
            if item.part != part:
                rejections = tuple(filter(ev.stands, item.rejections))
                stays_skipped = ev.stands(item.skipped) and sheet.actor.department != ev.YOU
                item = Item(part, sheet, (), rejections, item.skipped if stays_skipped else None)
            self.items[part.id] = item


def flags_closed_by(event: Event) -> dict[str, str]:
    """The ids of the flags that an event closes, each with how: revised, overruled or withdrawn."""
    if type(event) is ev.FlagResolved:
        return {event.payload.flag: event.payload.how}
    if type(event) is ev.ArtifactCommitted:
        return dict.fromkeys(event.payload.resolves or (), "revised")
    return {}


class _States(Timeline):
    """Keeps a copy of the state every so often. Any moment is then a few events from a copy."""

    def __init__(self) -> None:
        super().__init__()
        self._state = State()
        self._next_copy = _COPY_EVERY

    def apply(self, event: Event) -> None:
        self._state.apply(event)
        if self.n == self._next_copy:
            self.remember("state", self._state.copy())
            # A large state is copied less often, which keeps memory linear in the log's length.
            size = sum(len(value) for value in vars(self._state).values() if type(value) is dict)
            self._next_copy += max(_COPY_EVERY, size // 16)


def project(log: Log) -> State:
    """The state that a log has reached, as the plain objects behind the tables. It is a copy.

    Args:
        log: A log, or a slice of one.

    >>> fl.project(fl.example()[:20])
    <State after 20 events: treatment, script>
    """
    log = snapshot(log)
    state: State = _States.of(log).at(len(log), "state", State()).copy()
    for event in log.since(state.n):
        state.apply(event)
    return state
