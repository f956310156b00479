"""Everything that you can do to a film. Each act is one event, which the council reacts to."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from filmlog.council.edits import edited
from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.errors import FilmlogError, pick, unknown
from filmlog.log import USER, Event, Log, events as ev
from filmlog.projections.running_time import seconds_given
from filmlog.projections.state import Gate, State, project

E = TypeVar("E", bound=Event)

# What an error calls each thing that can be acted on, and what it says if it is too late.
_WORDING: dict[type[Event], tuple[str, str]] = {
    ev.AskOpened: ("question", "That question has already been answered, or has lapsed."),
    ev.GuessTaken: ("guess", "That guess has already been reviewed."),
    ev.OfferMade: ("offer", "That offer was already tried or dismissed."),
    ev.FlagRaised: ("flag", "That flag is already closed."),
    ev.AssetRendered: ("take", "That take is no longer the accepted one."),
    ev.ActivityFailed: ("failure", "That failure has been dealt with."),
}
# The acts that later work could undo. Each is marked, so that the council lets it stand.
_STANDING = (
    "artifact.committed",
    "lock.changed",
    "flag.resolved",
    "asset.rejected",
    "asset.skipped",
    "parts.waived",
)


class Acts:
    """Your acts on a log. They need no model, and can be done while a council runs.

    To name an ask, a guess, an offer, a flag, a take or a failure, give its event's id. That is
    the `event` column of its table. Each act returns the event that it appended.
    """

    def __init__(self, log: Log) -> None:
        self.log = log

    def answer(self, ask: str, answer: str) -> Event:
        """Answer an open `ask`. The `answer` is an option's key or label, or else free text."""
        event = self._still_open(ask, ev.AskOpened, self._film.asks)
        return self._append(answer_draft(event, answer))

    def keep_guess(self, guess: str) -> Event:
        """Accept what a department assumed in a `guess`."""
        event = self._still_open(guess, ev.GuessTaken, self._film.guesses)
        return self._act("guess.reviewed", event, {"guess": event.id, "verdict": "keep"})

    def change_guess(self, guess: str, answer: str) -> Event:
        """Replace a `guess` with your own `answer`. The work that rested on it is revised."""
        event = self._still_open(guess, ev.GuessTaken, self._film.guesses)
        answer = _not_empty(answer, "An answer")
        payload: dict[str, Any] = {"guess": event.id, "verdict": "change", "answer": answer}
        if event.payload.seconds:
            payload["seconds"] = seconds_given(answer)
        return self._act("guess.reviewed", event, payload)

    def try_offer(self, offer: str) -> Event:
        """Have the artifact's owner revise it with the idea in an `offer`."""
        event = self._still_open(offer, ev.OfferMade, self._film.offers)
        return self._act("offer.tried", event, {"offer": event.id})

    def dismiss_offer(self, offer: str) -> Event:
        """Turn down an `offer`."""
        event = self._still_open(offer, ev.OfferMade, self._film.offers)
        return self._act("offer.dismissed", event, {"offer": event.id})

    def raise_flag(
        self,
        artifact: str,
        reason: str,
        *,
        part: str | None = None,
        severity: str = "revise",
        suggested: str | None = None,
    ) -> Event:
        """Object to an artifact, so that its owner revises it.

        Args:
            artifact: Its name, such as `script`.
            reason: What is wrong.
            part: The id of the part at fault, such as `beat-2`.
            severity: `note` needs no change, `revise` does, and `block` stops the gate closing.
            suggested: Your fix.
        """
        commit = pick("artifact", artifact, self._film.artifacts)
        if part is not None:
            pick("part", part, {written.id: written for written in commit.payload.parts})
        payload = {"severity": severity, "reason": _not_empty(reason, "A reason"), "part": part}
        return self._act("flag.raised", commit, payload | {"suggested": suggested})

    def withdraw_flag(self, flag: str) -> Event:
        """Close an open `flag`, whoever raised it."""
        event = self._still_open(flag, ev.FlagRaised, self._film.flags)
        return self._act("flag.resolved", event, {"flag": event.id, "how": "withdrawn"})

    def edit(
        self,
        artifact: str,
        parts: Mapping[str, Mapping[str, Any] | None],
        summary: str = "",
        *,
        order: Iterable[str] | None = None,
    ) -> Event:
        """Commit your own version of an artifact.

        Args:
            artifact: Its name, such as `cut`.
            parts: For each part's id, the fields to change, or None to drop the part.
            summary: One line on what you changed.
            order: The ids of all its parts, in a new order. With this, `parts` may be `{}`.
        """
        with self.log.lock:  # Or a revision might land between reading the parts and writing them.
            after = edited(self._state, artifact, parts, order)
            what = f"edited {', '.join(map(str, parts))}" if parts else "changed the order"
            payload = {"summary": summary or f"You {what}.", "parts": after}
            return self._append(Draft("artifact.committed", USER, None, payload, artifact))

    def change_lock(self, name: str, value: str) -> Event:
        """Give the lock `name` a new `value`. Every artifact that depends on it is revised."""
        held = self._film.locks.get(name)
        value = _not_empty(value, "A lock's value")
        if choices := pick("lock", name, self._state.crew.locks).one_of:
            pick(f"{name} called", value, dict.fromkeys(map(str, choices)))
        if held and held.lock.value == value:
            raise FilmlogError(f"The {name} is already {value!r}. Give another value.")
        return self._act("lock.changed", None, {name: value})

    def reject_take(self, take: str, reason: str) -> Event:
        """Turn down a `take` (its id, or its item's name). It is redrawn with your `reason`."""
        items = self._film.items
        if take in items:
            event = items[take].accepted
            if not event:
                raise FilmlogError(f"{take} is {items[take].status}. It has no take to reject.")
        else:
            accepted = {item.accepted.id for item in items.values() if item.accepted}
            event = self._still_open(take, ev.AssetRendered, accepted)
        payload = {"asset": event.id, "reason": _not_empty(reason, "A reason")}
        return self._act("asset.rejected", event, payload)

    def skip_item(self, item: str, reason: str = "You skipped it.") -> Event:
        """Leave an `item` of the render sheet unrendered, for a `reason`."""
        found = pick("item", item, self._film.items)
        if found.status == "skipped":
            raise FilmlogError(f"{item} is skipped already.")
        if found.status != "pending":
            raise FilmlogError(f"{item} is {found.status}. To skip it, first reject its take.")
        failed = (e for e in self._film.failures.values() if e.payload.item == item)
        cause = next(failed, found.written)
        return self._act("asset.skipped", cause, {"item": item, "reason": reason})

    def waive(self, parts: str | Iterable[str], reason: str = "You waived it.") -> Event:
        """Let the open gate close without `parts`, which are among its needs, for a `reason`."""
        needs = self._open_gate().opened.payload.needs
        names = [parts] if isinstance(parts, str) else [*parts]
        for name in names:
            pick("need", name, dict.fromkeys(needs))
        return self._act("parts.waived", None, {"parts": names, "reason": reason})

    def close_gate(self) -> Event:
        """Close the open gate as it stands. Any call that has failed is skipped."""
        self._open_gate()
        for failure in list(self._film.failures):
            self.skip(failure)
        return self._act("gate.closed", None, {"reason": "you"})

    def skip(self, failure: str) -> Event:
        """Give up on the call that ended in this `failure`, and go on without its result."""
        event = self._still_open(failure, ev.ActivityFailed, self._film.failures)
        if event.payload.item is not None:
            payload = {"item": event.payload.item, "reason": "Its render failed."}
            return self._act("asset.skipped", event, payload)
        return self._act("note.recorded", event, {"kind": "skip", "text": "Go on without it."})

    @property
    def _state(self) -> CouncilState:
        return tracker_of(self.log).state

    @property
    def _film(self) -> State:
        return project(self.log)

    def _open_gate(self) -> Gate:
        gate = self._film.gate
        if not gate or gate.closed:
            raise FilmlogError("No gate is open. Run the council until one is.")
        return gate

    def _still_open(self, id: str, type: type[E], open: Container[str]) -> E:
        """The event with this id, if it has this type and is among those that are `open`."""
        event = self.log[self.log.position(id)]
        noun, if_closed = _WORDING[type]
        if not isinstance(event, type):
            raise FilmlogError(
                f"{event.id} is no {noun}: its type is {event.type}. Give the {noun}'s id."
            )
        if event.id not in open:
            raise FilmlogError(if_closed)
        return event

    def _act(self, type: str, cause: Event | None, payload: dict[str, Any]) -> Event:
        if cause is None:
            return self._append(Draft(type, USER, None, payload))
        return self._append(Draft(type, USER, cause.id, payload, cause.target))

    def _append(self, draft: Draft) -> Event:
        with self.log.lock:
            draft = draft.numbered(self._state.film)
            if draft.type in _STANDING or draft.payload.get("kind") == "skip":
                draft = replace(draft, payload=draft.payload | {"stands": True})
            return draft.append_to(self.log)


def answer_draft(ask: ev.AskOpened, answer: str) -> Draft:
    answer = _not_empty(answer, "An answer")
    payload = {"ask": ask.id, "answer": answer}
    if options := ask.payload.options:
        wanted = answer.casefold()
        fits = [option for option in options if wanted == option.key.casefold()]
        fits += [option for option in options if wanted == option.label.casefold()]
        if not fits:
            raise unknown("option", answer, [option.key for option in options])
        payload |= {"answer": fits[0].key, "label": fits[0].label}
    return Draft("ask.answered", USER, ask.id, payload, ask.target)


def _not_empty(text: object, what: str) -> str:
    if text is None or not str(text).strip():
        raise FilmlogError(f"{what} can't be empty. Say it in a few words.")
    return str(text).strip()
