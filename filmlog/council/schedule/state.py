"""What the schedule needs to know, beyond the film's own state. All of it comes from the log."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar, cast

from filmlog.council.config.crew import Crew, RoleName, validated
from filmlog.council.config.edition import FIRST, Prompts, edition_of
from filmlog.council.config.settings import Settings
from filmlog.council.schedule.records import CheckKey, Inputs, OpenJob, Turn
from filmlog.council.schedule.yours import Yours
from filmlog.errors import FilmlogError
from filmlog.log import YOU, Event, events as ev
from filmlog.log.notes import SettingsNote
from filmlog.log.payloads import Opening
from filmlog.projections.checks import NO_RULES, Result, Rules
from filmlog.projections.fingerprints import WakeOrder
from filmlog.projections.running_time import running_time
from filmlog.projections.state import State, flags_closed_by

E = TypeVar("E", bound=Event)

NO_CREW = (
    "This log records no crew, so the council can't go on with it. "
    "Start a film with council.open(brief) on an empty log."
)
_RESPONSES = ev.RulingIssued | ev.AskAnswered | ev.GuessReviewed | ev.OfferTried | ev.OfferDismissed


def _is_a_remark(event: Event) -> bool:
    is_a_question = isinstance(event, ev.AskOpened) and event.payload.kind is None
    is_said = isinstance(event, ev.FlagRaised | ev.GuessTaken | ev.OfferMade)
    return is_said or is_a_question or ev.is_note(event, "observation")


class CouncilState:
    def __init__(self, crew: Crew | None = None) -> None:
        """A `crew` given here is used in place of any that the log records."""
        self._crew = crew
        self._keeps_crew = crew is not None
        self.film = State()
        self.settings = Settings()
        self.edition = FIRST
        self.by_id: dict[str, Event] = {}
        self.position: dict[str, int] = {}
        self._order = WakeOrder()

        # In this round.
        self.turns_taken: Counter[Turn] = Counter()
        self.reviews_are_over = False  # What is revised from here on is reviewed in the next.

        # In this gate.
        self.events: list[Event] = []  # Since the last dailies.
        self.latest: Event | None = None  # The last of those, in the order of their wakes.
        self.briefed: set[str] = set()  # The departments that have been shown the last dailies.
        self.contested: dict[str, ev.FlagRaised] = {}  # The open flags that hold the gate open.
        self.asked: list[ev.AskOpened] = []
        self.reopening_act: Event | None = None  # The user's last act that calls for work.

        # Waiting for the council to react.
        self.inbox: dict[str, Event] = {}  # Answers, reviews of guesses, tried offers, overrulings.
        self.upheld: dict[str, ev.RulingIssued] = {}  # By flag, until a revision is requested.
        self.due: list[ev.RevisionRequested] = []  # The revisions to make in this round.
        self.next_round: list[ev.RevisionRequested] = []  # And those to make in the next.
        self.cancelled: set[str] = set()  # The requests that an act of the user's has overtaken.
        self.dailies_are_due = False
        self.lead_was_skipped = False  # The recorder's call failed, so the dailies get no lead.

        # Over the whole film.
        self.made_from: dict[str | None, Inputs] = {}  # What each artifact was last written from.
        self.was_timed = False  # Whether the director has been asked for a running time.
        self.won_once: dict[str, ev.ActivityCompleted] = {}  # By flag: its version's first win.
        self.reviewed: dict[tuple[str, str | None], int | None] = {}  # By critic and artifact.
        self.ruled_on: set[str | None] = set()  # Flags, including those whose ruling was skipped.
        # The skip or waiver for each artifact that won't be written. The key None means the locks.
        self.given_up: dict[str | None, Event] = {}
        self.flag_numbers: dict[str, int] = {}  # By id. A wake's task names a flag by its number.
        self.questions: Counter[str | None] = Counter()  # The departments' asks, by gate.
        self.takes: Counter[str] = Counter()  # By item.
        self.check_flags: dict[CheckKey, ev.FlagRaised] = {}  # The latest for each.
        self.failing: dict[CheckKey, Result] | None = None  # Kept until what they test changes.
        self.excused: set[CheckKey] = set()  # Failed checks whose flags the user withdrew.
        self.yours = Yours()
        self.remarks: list[Event] = []  # Every flag, guess, offer, question and observation.
        self.responses: dict[str, Event] = {}  # By remark: its ruling, or what the user said to it.

    @property
    def crew(self) -> Crew:
        if self._crew is None:
            raise FilmlogError(NO_CREW)
        return self._crew

    @property
    def has_crew(self) -> bool:
        """False for a log that no council made."""
        return self._crew is not None

    @property
    def prompts(self) -> Prompts:
        return self.edition.prompts

    @property
    def rules(self) -> Rules:
        """The checks that shape the work."""
        return self.crew.checks if self.edition.schedule.checks else NO_RULES

    @property
    def seconds(self) -> float | None:
        """The running time that the work is held to."""
        return running_time(self.film) if self.edition.schedule.checks else None

    @property
    def brief(self) -> str:
        return (self.film.brief.payload.brief or "") if self.film.brief else ""

    def actor(self, role: RoleName, department: str | None = None) -> dict[str, Any]:
        """The `actor` of an event by this role. The producer uses no model."""
        department = department or self.crew.who(role)
        model = None if role == "producer" else self.settings.model_for(department, role)
        skill = None if role in ("producer", "renderer") else self.crew.skill(department, role)
        return {"department": department, "role": role, "model": model, "skill": skill}

    def versions(self, artifacts: Iterable[str], locks: Iterable[str]) -> Inputs:
        """The current version of each of these that exists."""
        film = self.film
        return Inputs(
            {a: film.artifacts[a].payload.version for a in artifacts if a in film.artifacts},
            {name: film.locks[name].lock.version for name in locks if name in film.locks},
        )

    def requests_for(self, target: str | None) -> list[ev.RevisionRequested]:
        """The requests that are due on an artifact, less those whose flags have all closed."""
        return [
            request
            for request in self.due
            if request.target == target
            and (not request.payload.flags or self.film.flags.keys() & set(request.payload.flags))
        ]

    def may_take(self, turn: Turn) -> bool:
        """Each turn comes once a round. To mend a failed check, a maker may revise twice."""
        if turn.task == "review" and self.reviews_are_over:
            return False
        flags = (id for request in self.requests_for(turn.target) for id in request.payload.flags)
        is_for_a_check = turn.task == "revise" and any(map(self.is_from_a_check, flags))
        return self.turns_taken[turn] < (2 if is_for_a_check else 1)

    def in_wake_order(self, events: Iterable[E]) -> list[E]:
        """The events in an order that doesn't depend on which call of a batch ended first."""
        if not self.edition.schedule.batches:
            return list(events)
        return sorted(events, key=lambda event: self._order.rank[event.id])

    def is_from_a_check(self, flag: str) -> bool:
        event = self.by_id[flag]
        is_by_producer = event.actor.role == "producer"
        return is_by_producer and isinstance(event, ev.FlagRaised) and bool(event.payload.check)

    def is_from_the_user(self, request: ev.RevisionRequested) -> bool:
        """Whether the user is behind a request. One with no flags came from a guess or an offer."""
        return not request.payload.flags or any(map(self._is_by_user, request.payload.flags))

    def apply(self, event: Event) -> None:
        if event.actor.department == YOU:
            self.yours.note(event, self.film)
            if isinstance(event, ev.FlagResolved):
                checks = self.check_flags.items()
                self.excused |= {key for key, flag in checks if flag.id == event.payload.flag}
        self.position[event.id] = self.film.n
        self.by_id[event.id] = event
        self._order.add(event)
        self.film.apply(event)
        if event is self.film.brief:
            self.edition = edition_of(event)
        if isinstance(event.payload, Opening | SettingsNote):
            self._read_settings(event.payload, event.id)
            self.failing = None
        if isinstance(event, ev.ArtifactCommitted | ev.GuessTaken | ev.GuessReviewed):
            self.failing = None
        if ev.is_bookkeeping(event):
            return
        self.events.append(event)
        self.latest = self.in_wake_order([self.latest or event, event])[-1]
        for flag in flags_closed_by(event):
            self.contested.pop(flag, None)
            self.upheld.pop(flag, None)
            if ev.stands(event) or ev.stands(self.by_id.get(event.caused_by or "")):
                self._cancel_requests(flag)
        if _is_a_remark(event):
            self.remarks.append(event)
        elif isinstance(event, _RESPONSES) or (type(event) is ev.FlagResolved and ev.stands(event)):
            self.responses[ev.referred_to(event)[0]] = event
        if event.actor.department == YOU:
            if self._calls_for_work(event):
                self.reopening_act = event
        elif not isinstance(event, ev.GateOpened):
            # The council has reacted to this event's cause. Reopening a gate doesn't count.
            self.inbox.pop(event.caused_by or "", None)
        self._apply_by_type(event)

    def begin(self, wake: ev.DeptWoke) -> OpenJob:
        """Note that a department has woken for a new job."""
        self.turns_taken[Turn.of(wake)] += 1
        if wake.job == "rule" and self.edition.schedule.revises_at_once:
            # The owners get another turn, in which to carry out the rulings.
            self.reviews_are_over = True
            for turn in [turn for turn in self.turns_taken if turn.task == "revise"]:
                del self.turns_taken[turn]
        if wake.job != "render" and not wake.payload.given("versions"):  # They get no dailies.
            self.briefed.add(wake.actor.department)
        answers_requests = wake.job in ("write", "revise", "relock")
        requests = self.requests_for(wake.target) if answers_requests else []
        return OpenJob(wake, wake, requests, self.film.artifacts.get(wake.target or ""))

    def finish(self, work: OpenJob, skip: Event | None = None) -> None:
        """Note that a job is done with: its reply is written, or `skip` says to go on without."""
        wake = work.wake
        if self.is_overtaken(work):  # If the job is still owed, it is done again.
            self.turns_taken[Turn.of(wake)] -= 1
            return
        inputs = dict(work.wake.payload.inputs or {})
        match wake.job:
            case "time":
                self.was_timed = True
            case "rule" if wake.payload.flags:  # A flag that the reply left out is put again.
                self.ruled_on.update(wake.payload.flags if skip or work.is_unusable else ())
            case "rule" if self._is_half_done(work):
                self.won_once[str(work.first.caused_by)] = cast(ev.ActivityCompleted, work.outcome)
            case "rule":
                self.ruled_on.add(work.first.caused_by)
            case "review":
                self.reviewed[wake.actor.department, wake.target] = inputs.get(wake.target or "")
            case "propose" | "write" | "revise":
                self.made_from[wake.target] = Inputs(inputs, dict(wake.payload.locks))
            case "record" if skip:
                self.lead_was_skipped = True
        if skip and wake.job in ("propose", "write", "lock"):
            self.given_up[wake.target] = skip
        self.due = [request for request in self.due if request not in work.requests]

    def is_overtaken(self, work: OpenJob) -> bool:
        """Whether the user has since settled a flag that this job was to answer."""
        return any(request.id in self.cancelled for request in work.requests)

    def _cancel_requests(self, flag: str) -> None:
        """Cancel each request that names a flag. Its other flags are requested again."""
        for requests in (self.due, self.next_round):
            for request in [request for request in requests if flag in request.payload.flags]:
                requests.remove(request)
                self.cancelled.add(request.id)
                others = (id for id in request.payload.flags if id in self.film.rulings)
                self.upheld |= {id: self.film.rulings[id] for id in others}

    def _is_half_done(self, work: OpenJob) -> bool:
        """Whether a critic's version has just won in the first of the two orders."""
        flag = str(work.first.caused_by)
        if flag in self.won_once or not isinstance(work.outcome, ev.ActivityCompleted):
            return False
        reply = work.outcome.payload.reply
        return isinstance(reply, dict) and reply.get("better") == self.new_letter(flag)

    def new_letter(self, flag: str) -> str:
        """Where the director next sees a critic's version: first as B, and then as A."""
        return "A" if flag in self.won_once else "B"

    def _read_settings(self, said: Opening | SettingsNote, event: str) -> None:
        if said.crew and not self._keeps_crew:
            self._crew = validated(said.crew, f"The crew in {event}")
        changes = dict(said.settings or {})
        if said.round_cap:
            changes["round_cap"] = said.round_cap
        self.settings = self.settings.changed(changes)

    def _apply_by_type(self, event: Event) -> None:
        match event:
            case ev.GateOpened():
                self.turns_taken, self.briefed, self.reopening_act = Counter(), set(), None
                self.reviews_are_over = False
            case ev.RoundAdvanced():
                self.turns_taken, self.reviews_are_over = Counter(), False
                self.due += self.next_round
                self.next_round = []
            case ev.GateClosed():
                self._close_gate(event)
            case ev.DailiesRecorded():
                self.dailies_are_due, self.lead_was_skipped, self.events = False, False, []
            case ev.FlagRaised(payload=flag) if self.is_from_a_check(event.id):
                if flag.severity != "note":
                    self.contested[event.id] = event
                self.check_flags[CheckKey(str(flag.check), str(event.target), flag.checked)] = event
            case ev.FlagRaised(payload=flag) if flag.severity != "note":
                self.contested[event.id] = event
                self.flag_numbers[event.id] = len(self.flag_numbers) + 1
            case ev.RulingIssued(payload=ruling) if ruling.decision == "uphold":
                self.upheld[ruling.flag] = event
            case ev.RevisionRequested(payload=request):
                for id in request.flags:
                    self.upheld.pop(id, None)
                is_from_a_critic = not (
                    self.is_from_the_user(event) or any(map(self.is_from_a_check, request.flags))
                )
                if is_from_a_critic and not self.edition.schedule.revises_at_once:
                    self.next_round.append(event)
                else:
                    self.due.append(event)
            case ev.AskOpened(payload=ask):
                self.asked.append(event)
                if ask.kind is None:
                    self.questions[event.gate] += 1
            case ev.GuessReviewed(payload=review) if review.verdict == "keep" or review.seconds:
                pass  # No department needs to hear of it.
            case ev.RulingIssued() | ev.AskAnswered() | ev.GuessReviewed() | ev.OfferTried():
                self.inbox[event.id] = event
            case ev.PartsWaived(payload=waiver):
                self.given_up.update(dict.fromkeys(waiver.parts, event))
            case ev.AssetRendered(payload=take):
                self.takes[take.item] += 1
            case ev.ArtifactCommitted() if self._crew and event.target in self._crew.artifacts:
                # A first version, or a copy, is up to date with all that it reads. For a
                # model's work, `finish` then puts in the versions that its wake was given.
                spec = self._crew.artifacts[event.target]
                if event.target not in self.made_from or spec.copies:
                    self.made_from[event.target] = self.versions(spec.reads, spec.locks)

    def _close_gate(self, event: ev.GateClosed) -> None:
        """The critics' arguments end with their gate. What the user asked for carries over."""
        self.dailies_are_due, self.asked, self.next_round = True, [], []
        self.due = [request for request in self.due if self.is_from_the_user(request)]
        self.contested = {
            id: flag
            for id, flag in self.contested.items()
            if self._is_by_user(id) and id not in self.film.rulings
        }
        self.upheld = {id: ruling for id, ruling in self.upheld.items() if self._is_by_user(id)}
        if event.actor.department == YOU:
            self.reopening_act = None

    def _is_by_user(self, id: str) -> bool:
        return self.by_id[id].actor.department == YOU

    def _calls_for_work(self, act: Event) -> bool:
        """Whether an act of the user's would reopen a film that has wrapped."""
        match act:
            case ev.AskAnswered(payload=answer):
                return self.ask(answer.ask).payload.kind != "cap"
            case ev.GuessReviewed(payload=review):
                return review.verdict == "change"
            case ev.FlagRaised(payload=flag):
                return flag.severity != "note"
        changes = ev.OfferTried | ev.ArtifactCommitted | ev.LockChanged | ev.AssetRejected
        return isinstance(act, changes)

    def ask(self, id: str) -> ev.AskOpened:
        return self.event(id, ev.AskOpened)

    def event(self, id: str | None, type: type[E]) -> E:
        """The event that a payload points at. The log's rules guarantee its type."""
        return cast(E, self.by_id[str(id)])
