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


@dataclass(slots=True)
class Round:
    first: Event
    commits: int = 0
    raised: int = 0
    closed: int = 0
    open: int = 0
    usd: float | None = None
    unpriced: int = 0
    scripted: int = 0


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
    rounds: dict[tuple[str | None, int], Round] = field(default_factory=dict)
    round: Round | None = None  # The only one that is changed in place.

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
        twin = type(self)(*values)
        if self.round:
            twin._enter_round(self.round.first)
        return twin

    def size(self) -> int:
        return sum(len(value) for value in vars(self).values() if type(value) is dict)

    def apply(self, event: Event) -> None:
        self.n += 1
        tally = self.round
        if not tally or tally.first.round != event.round or tally.first.gate != event.gate:
            tally = self._enter_round(event)
        if self.failures and event.caused_by:
            self.failures.pop(event.caused_by, None)
        if step := _STEPS.get(event.type):
            step(self, event, tally)
        tally.open = len(self.flags)
        if cost := event.cost:
            tally.scripted += cost.scripted
            if cost.usd is None:
                tally.unpriced += 1
            else:
                tally.usd = (tally.usd or 0) + cost.usd

    def _enter_round(self, event: Event) -> Round:
        key = (event.gate, event.round)
        before = self.rounds.get(key)
        self.round = self.rounds[key] = replace(before) if before else Round(event)
        return self.round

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

    def _close_flag(self, flag: str, tally: Round) -> None:
        if self.flags.pop(flag, None) is not None:
            self.rulings.pop(flag, None)
            tally.closed += 1

    # One step for each type of event that changes anything, named after it.

    def _gate_opened(self, event: ev.GateOpened, _: Round) -> None:
        self.gate = self.gates[event.gate] = Gate(event, event.round, event.payload.round_cap)
        if event.payload.brief is not None:
            self.brief = event

    def _round_advanced(self, event: ev.RoundAdvanced, _: Round) -> None:
        self._change_gate(round=event.round)

    def _gate_closed(self, event: ev.GateClosed, _: Round) -> None:
        self._change_gate(closed=event)

    def _parts_waived(self, event: ev.PartsWaived, _: Round) -> None:
        if self.gate:
            self._change_gate(waived=self.gate.waived.union(event.payload.parts))

    def _note_recorded(self, event: ev.NoteRecorded, _: Round) -> None:
        if event.payload.kind == "settings" and event.payload.round_cap is not None:
            self._change_gate(round_cap=event.payload.round_cap)

    def _dailies_recorded(self, event: ev.DailiesRecorded, _: Round) -> None:
        self.dailies += (event,)

    def _dept_woke(self, event: ev.DeptWoke, _: Round) -> None:
        self.wakes[event.actor.department] = event
        for lock, version in event.payload.locks.items():
            self.seen[event.actor.department, lock] = version

    def _artifact_proposed(self, event: ev.ArtifactProposed, _: Round) -> None:
        self.proposals[event.target, event.payload.option] = event

    def _artifact_committed(self, event: ev.ArtifactCommitted, tally: Round) -> None:
        self.artifacts[event.target] = event
        self.requests.pop(event.target, None)
        tally.commits += 1
        for flag in event.payload.resolves or ():
            self._close_flag(flag, tally)
        if event.target == RENDER_SHEET:
            before, self.items = self.items, {}
            for part in event.payload.parts:
                item = before.get(part.id)
                self.items[part.id] = item if item and item.part == part else Item(part, event)

    def _lock_changed(self, event: ev.LockChanged, _: Round) -> None:
        for lock in event.payload.locks:
            self.locks[lock.name] = (lock, event)

    def _flag_raised(self, event: ev.FlagRaised, tally: Round) -> None:
        self.flags[event.id] = event
        tally.raised += 1

    def _flag_resolved(self, event: ev.FlagResolved, tally: Round) -> None:
        self._close_flag(event.payload.flag, tally)

    def _ruling_issued(self, event: ev.RulingIssued, _: Round) -> None:
        if event.payload.flag in self.flags:
            self.rulings[event.payload.flag] = event

    def _revision_requested(self, event: ev.RevisionRequested, _: Round) -> None:
        self.requests[event.target] = event

    def _ask_opened(self, event: ev.AskOpened, _: Round) -> None:
        self.asks[event.id] = event

    def _ask_answered(self, event: ev.AskAnswered, _: Round) -> None:
        self.asks.pop(event.payload.ask, None)

    def _guess_taken(self, event: ev.GuessTaken, _: Round) -> None:
        self.guesses[event.id] = event

    def _guess_reviewed(self, event: ev.GuessReviewed, _: Round) -> None:
        self.guesses.pop(event.payload.guess, None)

    def _offer_made(self, event: ev.OfferMade, _: Round) -> None:
        self.offers[event.id] = event

    def _offer_tried(self, event: ev.OfferTried | ev.OfferDismissed, _: Round) -> None:
        self.offers.pop(event.payload.offer, None)

    _offer_dismissed = _offer_tried

    def _activity_failed(self, event: ev.ActivityFailed, _: Round) -> None:
        self.failures[event.id] = event

    def _asset_rendered(self, event: ev.AssetRendered, _: Round) -> None:
        if item := self.items.get(event.payload.item):
            self._change_item(item.part.id, takes=(*item.takes, event))

    def _asset_rejected(self, event: ev.AssetRejected, _: Round) -> None:
        for name, item in self.items.items():
            if any(take.id == event.payload.asset for take in item.takes):
                self._change_item(name, rejections=(*item.rejections, event))

    def _asset_skipped(self, event: ev.AssetSkipped, _: Round) -> None:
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
