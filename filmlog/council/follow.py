"""Repeats the user's actions from one log in a fork of it."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from filmlog.council.acts import answer_draft
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft, Step, Stop
from filmlog.errors import FilmlogWarning
from filmlog.log import YOU, Event, Log, events as ev
from filmlog.log.notes import InterventionNote, SettingsNote
from filmlog.projections.causes import first_attempt
from filmlog.projections.fingerprints import content
from filmlog.projections.timeline import Timeline
from filmlog.projections.versions import versions_of

_MILESTONES = ev.GateOpened | ev.GateClosed | ev.RoundAdvanced | ev.DailiesRecorded


class ActsNotFollowed(FilmlogWarning):
    """The film wrapped, and some of the user's actions couldn't be repeated in it."""


class _Names(Timeline):
    """A name for each event, which is the same in any log where the same thing was said.

    It doesn't depend on what led to the event, or on the model or the skill behind it. So a guess
    has the same name in a fork, if the fork makes the same guess.
    """

    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log, self._seen = log, Counter[str]()
        self.of_id: dict[str, str] = {}
        self.ids: dict[str, str] = {}  # By name.

    def apply(self, event: Event) -> None:
        if isinstance(event, ev.DeptWoke):
            if (first := first_attempt(self._log, event)) is not event:
                self.of_id[event.id] = self.of_id[first.id]
                return
            said = [event.payload.task]
        elif isinstance(event, ev.CallEnded):
            said = [self.of_id.get(event.caused_by or "", "")]
        elif isinstance(event, _MILESTONES):
            said = [str(event.gate), str(event.round) if event.type == "round.advanced" else ""]
        else:
            said = [json.dumps(content(event, self.of_id), sort_keys=True)]
        said += [event.type, event.actor.department, event.actor.role, str(event.target)]
        digest = sha256(json.dumps(said).encode()).hexdigest()
        self._seen[digest] += 1
        self.of_id[event.id] = name = f"{digest}-{self._seen[digest]}"
        self.ids[name] = event.id


class Follower:
    """Does each of the parent's acts once the event that came before it has happened in the fork.

    An act also needs its subject: the same guess, flag, take or version must exist in the fork.
    If that exists but the moment never comes, the act is done when the film wraps.
    """

    def __init__(self, log: Log, parent: Log, keep: frozenset[str] = frozenset()) -> None:
        """`keep` names the settings, "crew" or "round_cap", that the fork has its own of."""
        self._log = log
        self._parent = parent[:]
        self._ours = _Names(log).catch_up(log)
        self._theirs = _Names(parent).catch_up(self._parent)
        self._waiting: dict[str, Event | None] = {}  # Each act's id, and the event before it.
        self._proposed: Draft | None = None  # What `act` last returned, and for which act.
        self._proposed_for = ""
        self._reply_order: dict[str | None, int] = {}  # By the name of its wake.
        before = None
        for n, event in enumerate(self._parent):
            if _should_be_repeated(event, keep) and not self._is_done(event):
                self._waiting[event.id] = before
            if isinstance(event, ev.ActivityCompleted):
                self._reply_order[self._theirs.of_id.get(event.caused_by or "")] = n
            if not ev.is_bookkeeping(event) and not _is_part_of_a_retry(self._parent, event):
                before = event

    def missed(self) -> list[Event]:
        """The acts not yet repeated. A retry doesn't count, since the call may not fail here."""
        acts = (self._parent[id] for id in self._waiting)
        return [act for act in acts if not ev.is_note(act, "retry") and not self._is_done(act)]

    def act(self, state: CouncilState, step: Step) -> Draft | None:
        """What the user would do now, before the council takes this step."""
        self._ours.catch_up(self._log)
        is_wrapped = isinstance(step, Stop) and step.state == "wrapped"
        for id, before in self._waiting.items():
            act = self._parent[id]
            can_be_done_late = act.caused_by or isinstance(
                act, ev.LockChanged | ev.ArtifactCommitted
            )
            is_time = (
                before is None or self._id_in_fork(before.id) or (is_wrapped and can_be_done_late)
            )
            if is_time and (draft := self._repeated(state, act)):
                draft = draft.numbered(state.film)
                if ev.stands(act):
                    draft = replace(draft, payload=draft.payload | {"stands": True})
                return self._propose(id, draft)
        ask = state.film.asks.get(step.event or "") if isinstance(step, Stop) else None
        if ask and (answer := answer_in(self._parent, ask)):
            return self._propose(answer.id, answer_draft(ask, answer.payload.answer))
        return None

    def in_order(self, wakes: Sequence[ev.DeptWoke]) -> list[ev.DeptWoke]:
        """The calls in the order that their replies came, since an act may fall between two."""
        order, names = self._reply_order, self._ours.of_id
        return sorted(wakes, key=lambda wake: order.get(names[wake.id], len(self._parent)))

    def note_appended(self, draft: Draft) -> None:
        """An act stops waiting only once its draft is in the log, since an append can fail."""
        if draft is self._proposed:
            self._waiting.pop(self._proposed_for, None)

    def _propose(self, act: str, draft: Draft) -> Draft:
        self._proposed_for, self._proposed = act, draft
        return draft

    def _id_in_fork(self, id: str) -> str | None:
        """Given the id of one of the parent's events, the id of its equal in the fork, if any."""
        return self._ours.ids.get(self._theirs.of_id[id])

    def _is_done(self, act: Event) -> bool:
        if ev.is_bookkeeping(act):
            return self._log.find(act.id) is not None
        return self._id_in_fork(act.id) is not None

    def _repeated(self, state: CouncilState, act: Event) -> Draft | None:
        """The act as it would be in the fork. None if its subject isn't there."""
        film = state.film
        payload = act.payload.plain()
        cause = act.caused_by and self._id_in_fork(act.caused_by)
        if act.caused_by and not cause:
            return None
        draft = Draft(act.type, act.actor.plain(), cause, payload, act.target, act.against)
        match act:
            case ev.GateOpened():
                when = {"gate": act.gate, "round": act.round}
                return None if film.gate else replace(draft, when=when)
            case ev.GateClosed() | ev.PartsWaived():
                is_open = film.gate and not film.gate.closed and film.gate.opened.gate == act.gate
                return draft if is_open else None
            case ev.LockChanged():
                return replace(draft, payload={lock.name: lock.value for lock in act.payload.locks})
            case ev.ArtifactCommitted():
                edited = versions_of(self._parent[: self._parent.position(act.id)], act.target, 1)
                ours = versions_of(self._log, act.target, 1)
                is_same = [version.parts for version in edited] == [
                    version.parts for version in ours
                ]
                del payload["version"]
                return draft if is_same else None
            case ev.NoteRecorded(payload=note) if note.kind == "settings":
                payload.pop("settings", None)
        if not (ids := ev.referred_to(act)):
            return draft
        subject = self._id_in_fork(ids[0])
        payload[ev.REFERENCES[act.type].key] = subject
        is_open = any(subject in ids for ids in (film.asks, film.guesses, film.offers, film.flags))
        return draft if is_open or (subject and isinstance(act, ev.AssetRejected)) else None


def _is_part_of_a_retry(log: Log, event: Event) -> bool:
    """A reused call doesn't fail, so these events never come in the fork. No act waits for one."""
    if isinstance(event, ev.DeptWoke):
        return first_attempt(log, event) is not event
    return isinstance(event, ev.ActivityFailed) or ev.is_note(event, "retry")


def _should_be_repeated(event: Event, keep: frozenset[str]) -> bool:
    if isinstance(event.payload, SettingsNote):
        sets = {"round_cap": event.payload.round_cap, "crew": event.payload.crew}
        return any(value and name not in keep for name, value in sets.items())
    if isinstance(event.payload, InterventionNote):  # A fresh draw is reused instead.
        return event.payload.reply is not None or bool(event.payload.bundle)
    return event.actor.department == YOU and not ev.is_bookkeeping(event)


def answer_in(parent: Log, ask: ev.AskOpened) -> ev.AskAnswered | None:
    """The user's answer to the same question in another film, if it can be given here."""
    keys = [option.key for option in ask.payload.options]
    for event in parent:
        if isinstance(event, ev.AskAnswered) and ask.payload.kind != "cap":
            asked = parent.typed(event.payload.ask, ev.AskOpened)
            is_same = asked.payload.question == ask.payload.question
            if is_same and (not keys or event.payload.answer in keys):
                return event
    return None


def default_answer(ask: ev.AskOpened) -> str:
    """The first option, or the department's own suggestion."""
    options = ask.payload.options
    return options[0].key if options else ask.payload.suggested or "Use your judgement."
