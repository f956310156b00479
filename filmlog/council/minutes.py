"""What the council must remember beyond the film's state. Like the state, a fold of the log."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from filmlog.council.crew import Crew, RoleName, validated
from filmlog.council.prompts import FIRST, Prompts, edition_of
from filmlog.council.replies import consequences
from filmlog.council.steps import Draft, Settings
from filmlog.errors import FilmlogError
from filmlog.log import YOU, Event, Log, events as ev
from filmlog.projections.checks import seconds_of
from filmlog.projections.likeness import is_aside
from filmlog.projections.running_time import running_time
from filmlog.projections.state import State

CheckKey = tuple[str, str, str | None]  # A check, an artifact and a part.


@dataclass
class Work:
    """A wake that isn't finished, through all its attempts."""

    wake: ev.DeptWoke
    first: ev.DeptWoke
    requests: list[ev.RevisionRequested]
    read: ev.ArtifactCommitted | None  # Its target, as it stood.
    attempts: int = 0
    outcome: ev.ActivityCompleted | ev.ActivityFailed | None = None
    retry: Event | None = None  # Your leave to try again.
    todo: list[Draft] = field(default_factory=list)  # The reply's consequences, until written.

    @property
    def kind(self) -> str:
        return self.wake.payload.task.partition(" ")[0]

    @property
    def item(self) -> str | None:
        item: str | None = self.wake.payload.get("item")
        return item


class Minutes:
    def __init__(self, crew: Crew | None = None) -> None:
        """A `crew` given here stands in for whichever ones the log records."""
        self._crew, self._stand_in = crew, crew is not None
        self.state, self.settings = State(), Settings()
        self.edition = FIRST
        self.seconds: float | None = None  # The running time.
        self.last: Event | None = None
        self.work: Work | None = None
        # In this round: who has woken, as (department, role, task, artifact).
        self.woken: set[tuple[str, str, str, str | None]] = set()
        # In this gate: who has had the dailies, and the flags and asks that hold it up.
        self.briefed: set[str] = set()
        self.contested: dict[str, ev.FlagRaised] = {}
        self.asked: list[ev.AskOpened] = []
        self.events: list[Event] = []
        self.stirred: Event | None = None  # Your last act that calls for work.
        # Awaiting the council's reaction.
        self.inbox: dict[str, Event] = {}
        self.upheld: dict[str, ev.RulingIssued] = {}
        self.due: list[ev.RevisionRequested] = []
        self.next_round: list[ev.RevisionRequested] = []
        # Over the whole film.
        self.basis: dict[tuple[str, str, str | None], dict[str, int]] = {}
        self.dropped: dict[str | None, Event] = {}  # Artifacts that won't be written; None: locks.
        self.known: dict[str, Event] = {}
        self.flag_numbers: dict[str, int] = {}
        self.questions: Counter[str | None] = Counter()
        self.takes: Counter[str] = Counter()
        self.check_flags: dict[CheckKey, ev.FlagRaised] = {}  # The latest for each.
        self.excused: set[CheckKey] = set()  # Failed checks whose flags the user withdrew.
        self.timed_by_user: dict[tuple[str, str], float] = {}  # By artifact and part.
        self.recorded = True  # Whether the last gate to close has its dailies.
        self.lead: Event | None = None  # What came of asking for their lead, if it was nothing.

    @property
    def crew(self) -> Crew:
        if self._crew is None:
            raise FilmlogError(
                "This log records no crew, so the council can't go on with it. "
                "Start a film with council.open(brief) on an empty log."
            )
        return self._crew

    @property
    def prompts(self) -> Prompts:
        return self.edition.prompts

    def catch_up(self, log: Log) -> "Minutes":
        with log.history.lock:  # One thread may ask for the status while another runs.
            for event in log.since(self.state.n):
                self.take(event)
        return self

    def actor(self, role: RoleName, department: str | None = None) -> dict[str, Any]:
        """Who signs an event. The producer's bookkeeping takes no model."""
        department = department or self.crew.who(role)
        model = None if role == "producer" else self.settings.model_for(department, role)
        skill = None if role in ("producer", "renderer") else self.crew.skill(department, role)
        return {"department": department, "role": role, "model": model, "skill": skill}

    def versions(self, artifacts: tuple[str, ...], locks: tuple[str, ...]) -> dict[str, int]:
        """The current version of each that exists. A lock's name starts with `@`."""
        state = self.state
        return {
            **{a: state.artifacts[a].payload.version for a in artifacts if a in state.artifacts},
            **{"@" + name: state.locks[name][0].version for name in locks if name in state.locks},
        }

    def requests_for(self, target: str | None) -> list[ev.RevisionRequested]:
        """The requests that are due on an artifact, less those whose flags have all closed."""
        return [
            request
            for request in self.due
            if request.target == target
            and (not request.payload.flags or self.state.flags.keys() & set(request.payload.flags))
        ]

    def take(self, event: Event) -> None:
        if event.actor.department == YOU:
            self._take_exceptions(event)
        self.state.apply(event)
        self.known[event.id] = event
        if event is self.state.brief:
            self.edition, self.seconds = edition_of(event), running_time(self.state)
        if isinstance(event, ev.GateOpened) or ev.is_note(event, "settings"):
            self._take_settings(event)
        if is_aside(event):
            return
        self.last = event
        self.events.append(event)
        if event.actor.department == YOU:
            self.stirred = event if self._calls_for_work(event) else self.stirred
        elif not isinstance(event, ev.GateOpened):  # Reopening for an act doesn't yet answer it.
            self.inbox.pop(event.caused_by or "", None)
        self._take_business(event)
        self._take_work(event)

    def _take_exceptions(self, act: Event) -> None:
        """Note where the user has overridden the checks."""
        if isinstance(act, ev.FlagResolved):
            self.excused |= {k for k, it in self.check_flags.items() if it.id == act.payload.flag}
        elif isinstance(act, ev.ArtifactCommitted):
            before = self.state.artifacts.get(act.target)
            was = {part.id: seconds_of(part) for part in before.payload.parts} if before else {}
            for part in act.payload.parts:
                if seconds_of(part) != was.get(part.id, 0):
                    self.timed_by_user[act.target, part.id] = seconds_of(part)

    def is_from_a_check(self, flag: str) -> bool:
        event = self.known[flag]
        return event.actor.role == "producer" and bool(event.payload.get("check"))

    def _take_settings(self, event: Event) -> None:
        if event.payload.get("crew") and not self._stand_in:
            self._crew = validated(event.payload["crew"], f"The crew in {event.id}")
        changes = event.payload.get("settings")
        changes = dict(changes) if isinstance(changes, dict) else {}
        if event.payload["round_cap"]:
            changes["round_cap"] = event.payload["round_cap"]
        self.settings = self.settings.changed(changes)

    def _take_business(self, event: Event) -> None:
        match event:
            case ev.GateOpened():
                self.woken, self.briefed, self.stirred = set(), set(), None
            case ev.RoundAdvanced():
                self.woken, self.due, self.next_round = set(), self.due + self.next_round, []
            case ev.GateClosed():
                self._close(event)
            case ev.DailiesRecorded():
                self.recorded, self.lead, self.events = True, None, []
            case ev.FlagRaised(payload=raised) if self.is_from_a_check(event.id):
                self.contested[event.id] = event
                self.check_flags[raised["check"], str(event.target), raised.get("checked")] = event
            case ev.FlagRaised() if event.payload.severity != "note":
                self.contested[event.id] = event
                self.flag_numbers[event.id] = len(self.flag_numbers) + 1
            case ev.RulingIssued() if event.payload.decision == "uphold":
                self.upheld[event.payload.flag] = event
            case ev.RevisionRequested():
                for flag in event.payload.flags:
                    self.upheld.pop(flag, None)
                if self._is_yours(event) or any(map(self.is_from_a_check, event.payload.flags)):
                    self.due.append(event)
                else:
                    self.next_round.append(event)
            case ev.AskOpened():
                self.asked.append(event)
                self.questions[event.gate] += event.payload.get("kind") is None
            case ev.RulingIssued() | ev.AskAnswered() | ev.GuessReviewed() | ev.OfferTried():
                self.inbox[event.id] = event
            case ev.PartsWaived():
                self.dropped.update(dict.fromkeys(event.payload.parts, event))
            case ev.AssetRendered():
                self.takes[event.payload.item] += 1
            case ev.ArtifactCommitted() if self._crew and event.target in self.crew.artifacts:
                # What no wake wrote is taken to fit the inputs and locks of its time.
                key, spec = ("", "maker", event.target), self.crew.artifacts[event.target]
                if key not in self.basis or spec.copies:
                    self.basis[key] = self.versions(spec.reads, spec.locks)

    def _close(self, event: ev.GateClosed) -> None:
        """The critics' arguments end with their gate. What you asked for carries over."""
        self.recorded, self.asked, self.next_round = False, [], []
        self.due = [request for request in self.due if self._is_yours(request)]
        self.contested = {
            id: flag
            for id, flag in self.contested.items()
            if flag.actor.department == YOU and id not in self.state.rulings
        }
        self.upheld = {id: e for id, e in self.upheld.items() if self._by_you(id)}
        if event.actor.department == YOU:
            self.stirred = None
        if self.work and not self.work.todo:
            self.work = None

    def _take_work(self, event: Event) -> None:
        work = self.work
        outcome = work.outcome.id if work and work.outcome else None
        if isinstance(event, ev.DeptWoke):
            self._wake(event)
        elif not work:
            return
        elif isinstance(event, ev.ActivityCompleted | ev.ActivityFailed):
            if event.caused_by == work.wake.id:
                work.outcome = event
                work.attempts += not event.payload.get("interrupted")
                if isinstance(event, ev.ActivityCompleted):
                    work.todo = consequences(self, work, event)
        elif work.todo:
            if event.caused_by == outcome and event.actor.department != YOU:
                del work.todo[0]
                if not work.todo:
                    self._finish(work)
        elif outcome and event.caused_by == outcome and ev.is_note(event, "retry"):
            work.retry, work.attempts = event, 0
        elif outcome and event.caused_by == outcome and ev.is_note(event, "skip"):
            if work.kind in ("propose", "write", "lock"):
                self.dropped[work.wake.target] = event
            self.lead = event if work.kind == "record" else self.lead
            self._finish(work)
        elif isinstance(event, ev.AssetSkipped) and event.payload.item == work.item:
            self.work = None

    def _wake(self, wake: ev.DeptWoke) -> None:
        work = self.work
        if work and isinstance(work.outcome, ev.ActivityFailed):
            work.wake, work.outcome, work.retry = wake, None, None
            return
        makes = wake.payload.task in ("write", "revise", "relock")
        requests = self.requests_for(wake.target) if makes else []
        self.work = Work(wake, wake, requests, self.state.artifacts.get(wake.target or ""))
        self.woken.add((wake.actor.department, wake.actor.role, wake.payload.task, wake.target))
        if wake.actor.role != "renderer":  # It is given a shot, and no dailies.
            self.briefed.add(wake.actor.department)

    def _finish(self, work: Work) -> None:
        wake, role = work.wake, work.wake.actor.role
        read = {"@" + name: version for name, version in wake.payload.locks.items()}
        who = wake.actor.department if role == "critic" else ""
        if work.kind == "rule":
            self.basis["", "director", work.first.caused_by] = {}
        elif role in ("maker", "critic"):
            self.basis[who, role, wake.target] = read | (wake.payload.inputs or {})
        self.due = [request for request in self.due if request not in work.requests]
        self.work = None

    def _by_you(self, id: str) -> bool:
        return self.known[id].actor.department == YOU

    def _is_yours(self, request: ev.RevisionRequested) -> bool:
        return not request.payload.flags or any(map(self._by_you, request.payload.flags))

    def _calls_for_work(self, act: Event) -> bool:
        """Only such an act reopens a wrapped film, though the cap may have left work owing."""
        match act:
            case ev.AskAnswered():
                return bool(self.known[act.payload.ask].payload.get("kind") != "cap")
            case ev.GuessReviewed():
                return act.payload.verdict == "change"
            case ev.FlagRaised():
                return act.payload.severity != "note"
        changes = ev.OfferTried | ev.ArtifactCommitted | ev.LockChanged | ev.AssetRejected
        return isinstance(act, changes)
