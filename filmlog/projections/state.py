"""The one fold: what stands after n events."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Self

from filmlog.log import Event, Log, events as ev, moment
from filmlog.log.bulk import in_bulk
from filmlog.log.payloads import Lock, Part

RENDER_SHEET = "render_sheet"


@dataclass(frozen=True, slots=True)
class Gate:
    opened: ev.GateOpened
    round: int
    round_cap: int
    waived: frozenset[str] = frozenset()
    closed: ev.GateClosed | None = None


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
    def status(self) -> str:
        return "accepted" if self.accepted else "skipped" if self.skipped else "pending"


@dataclass(repr=False)
class State:
    """Current things only, each as the event that made it so. Histories stay in the log."""

    n: int = 0
    brief: ev.GateOpened | None = None
    gates: dict[str | None, Gate] = field(default_factory=dict)
    gate: Gate | None = None  # The one last opened.
    artifacts: dict[str, ev.ArtifactCommitted] = field(default_factory=dict)
    proposals: dict[tuple[str, str], ev.ArtifactProposed] = field(default_factory=dict)
    locks: dict[str, tuple[Lock, ev.LockChanged]] = field(default_factory=dict)
    flags: dict[str, ev.FlagRaised] = field(default_factory=dict)
    rulings: dict[str, ev.RulingIssued] = field(default_factory=dict)  # By open flag.
    requests: dict[str | None, ev.RevisionRequested] = field(default_factory=dict)  # By artifact.
    asks: dict[str, ev.AskOpened] = field(default_factory=dict)
    offers: dict[str, ev.OfferMade] = field(default_factory=dict)
    guesses: dict[str, ev.GuessTaken] = field(default_factory=dict)
    failures: dict[str, ev.ActivityFailed] = field(default_factory=dict)
    wakes: dict[str, ev.DeptWoke] = field(default_factory=dict)  # Each department's latest.
    seen: dict[tuple[str, str], int] = field(default_factory=dict)  # By department and lock.
    items: dict[str, Item] = field(default_factory=dict)
    dailies: tuple[ev.DailiesRecorded, ...] = ()

    def __repr__(self) -> str:
        return f"<State after {self.n:,} events: {', '.join(self.artifacts) or 'no artifacts'}>"

    @property
    def unwritten(self) -> list[str]:
        if not self.gate or self.gate.closed:
            return []
        needs = self.gate.opened.payload.needs
        return [need for need in needs if need not in self.gate.waived and not self._holds(need)]

    def copy(self) -> Self:
        values: list[Any] = [v.copy() if type(v) is dict else v for v in vars(self).values()]
        return type(self)(*values)

    def size(self) -> int:
        return sum(len(value) for value in vars(self).values() if type(value) is dict)

    def apply(self, event: Event) -> None:
        self.n += 1
        if self.failures and event.caused_by:
            self.failures.pop(event.caused_by, None)
        if step := _STEPS.get(event.type):
            step(self, event)

    def _holds(self, need: str) -> bool:
        name, _, part = need.partition("/")
        commit = self.artifacts.get(name)
        return commit is not None and (not part or any(p.id == part for p in commit.payload.parts))

    def _change_gate(self, **changes: Any) -> None:
        if self.gate and not self.gate.closed:
            self.gate = self.gates[self.gate.opened.gate] = replace(self.gate, **changes)

    def _change_item(self, name: str, **changes: Any) -> None:
        if name in self.items:
            self.items[name] = replace(self.items[name], **changes)

    def _close_flag(self, flag: str) -> None:
        self.flags.pop(flag, None)
        self.rulings.pop(flag, None)

    # One step for each type of event that changes anything, named after it.

    def _gate_opened(self, event: ev.GateOpened) -> None:
        self.gate = self.gates[event.gate] = Gate(event, event.round, event.payload.round_cap)
        if event.payload.brief is not None:
            self.brief = event

    def _round_advanced(self, event: ev.RoundAdvanced) -> None:
        self._change_gate(round=event.round)

    def _gate_closed(self, event: ev.GateClosed) -> None:
        self._change_gate(closed=event)

    def _parts_waived(self, event: ev.PartsWaived) -> None:
        if self.gate:
            self._change_gate(waived=self.gate.waived.union(event.payload.parts))

    def _note_recorded(self, event: ev.NoteRecorded) -> None:
        if event.payload.kind == "settings" and event.payload.round_cap is not None:
            self._change_gate(round_cap=event.payload.round_cap)

    def _dailies_recorded(self, event: ev.DailiesRecorded) -> None:
        self.dailies += (event,)

    def _dept_woke(self, event: ev.DeptWoke) -> None:
        self.wakes[event.actor.department] = event
        for lock, version in event.payload.locks.items():
            self.seen[event.actor.department, lock] = version

    def _artifact_proposed(self, event: ev.ArtifactProposed) -> None:
        self.proposals[event.target, event.payload.option] = event

    def _artifact_committed(self, event: ev.ArtifactCommitted) -> None:
        self.artifacts[event.target] = event
        self.requests.pop(event.target, None)
        for flag in event.payload.resolves or ():
            self._close_flag(flag)
        if event.target == RENDER_SHEET:
            before, self.items = self.items, {}
            for part in event.payload.parts:
                item = before.get(part.id)
                self.items[part.id] = item if item and item.part == part else Item(part, event)

    def _lock_changed(self, event: ev.LockChanged) -> None:
        for lock in event.payload.locks:
            self.locks[lock.name] = (lock, event)

    def _flag_raised(self, event: ev.FlagRaised) -> None:
        self.flags[event.id] = event

    def _flag_resolved(self, event: ev.FlagResolved) -> None:
        self._close_flag(event.payload.flag)

    def _ruling_issued(self, event: ev.RulingIssued) -> None:
        if event.payload.flag in self.flags:
            self.rulings[event.payload.flag] = event

    def _revision_requested(self, event: ev.RevisionRequested) -> None:
        self.requests[event.target] = event

    def _ask_opened(self, event: ev.AskOpened) -> None:
        self.asks[event.id] = event

    def _ask_answered(self, event: ev.AskAnswered) -> None:
        self.asks.pop(event.payload.ask, None)

    def _guess_taken(self, event: ev.GuessTaken) -> None:
        self.guesses[event.id] = event

    def _guess_reviewed(self, event: ev.GuessReviewed) -> None:
        self.guesses.pop(event.payload.guess, None)

    def _offer_made(self, event: ev.OfferMade) -> None:
        self.offers[event.id] = event

    def _offer_tried(self, event: ev.OfferTried | ev.OfferDismissed) -> None:
        self.offers.pop(event.payload.offer, None)

    _offer_dismissed = _offer_tried

    def _activity_failed(self, event: ev.ActivityFailed) -> None:
        self.failures[event.id] = event

    def _asset_rendered(self, event: ev.AssetRendered) -> None:
        if item := self.items.get(event.payload.item):
            self._change_item(item.part.id, takes=(*item.takes, event))

    def _asset_rejected(self, event: ev.AssetRejected) -> None:
        for name, item in self.items.items():
            if any(take.id == event.payload.asset for take in item.takes):
                self._change_item(name, rejections=(*item.rejections, event))

    def _asset_skipped(self, event: ev.AssetSkipped) -> None:
        self._change_item(event.payload.item, skipped=event)


_STEPS = {type: getattr(State, "_" + type.replace(".", "_"), None) for type in ev.TYPES}


class _Snapshots:
    """Copies of the state along the log, so that any moment is a short fold away."""

    def __init__(self, states: list[State] | None = None) -> None:
        self.states = states or [State()]
        self.due = self._next()

    def upto(self, n: int) -> "_Snapshots":
        return _Snapshots(self.states[: self._after(n)])

    def at(self, events: list[Event], n: int) -> State:
        if self.due <= n:
            with in_bulk():
                while self.due <= n:
                    self.states.append(_fold(self.states[-1], events, self.due))
                    self.due = self._next()
        return _fold(self.states[self._after(n) - 1], events, n)

    def _next(self) -> int:
        # A large state is copied less often, which keeps memory linear in the log's length.
        return self.states[-1].n + max(16, self.states[-1].size() // 16)

    def _after(self, n: int) -> int:
        return bisect_right(self.states, n, key=attrgetter("n"))


def _fold(start: State, events: list[Event], stop: int) -> State:
    state = start.copy()
    for event in events[start.n : stop]:
        state.apply(event)
    return state


def project(log: Log) -> State:
    """Fold the log into its state. The result is yours: changing it changes nothing else."""
    with (log := moment(log)).history.lock:
        return log.memo(_Snapshots, _Snapshots).at(log.history.events, len(log))
