"""Everything that you can do to a film. Each act is one event, which the council reacts to."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from filmlog.council.state import CouncilState
from filmlog.council.steps import Draft
from filmlog.council.tracker import Tracker
from filmlog.errors import FilmlogError, unknown
from filmlog.log import USER, Event, Log, events as ev
from filmlog.projections.state import Gate, State

E = TypeVar("E", bound=Event)
T = TypeVar("T")


class Filmmaker:
    """Your acts on a log. They need no model, and can be done while a council runs.

    An ask, a guess, an offer, a flag, a take or a failure is given by its event's id, as the
    `event` column of its table has it. Each act returns the event that it appended.
    """

    def __init__(self, log: Log) -> None:
        self.log, self._tracker = log, Tracker().catch_up(log)

    def answer(self, ask: str, answer: str) -> Event:
        """Answer an open `ask`. The `answer` is an option's key or label, or else free text."""
        event = self._open(
            ask, self._film.asks, "question", "That question has already been answered."
        )
        return self._append(answer_draft(event, answer))

    def keep_guess(self, guess: str) -> Event:
        """Accept what a department assumed in a `guess`."""
        event = self._unreviewed(guess)
        return self._act("guess.reviewed", event, {"guess": event.id, "verdict": "keep"})

    def change_guess(self, guess: str, answer: str) -> Event:
        """Replace a `guess` with your own `answer`. The work that rested on it is revised."""
        event = self._unreviewed(guess)
        payload = {"guess": event.id, "verdict": "change", "answer": _said(answer, "An answer")}
        return self._act("guess.reviewed", event, payload)

    def try_offer(self, offer: str) -> Event:
        """Have the artifact's owner revise it with the idea in an `offer`."""
        event = self._pending(offer)
        return self._act("offer.tried", event, {"offer": event.id})

    def dismiss_offer(self, offer: str) -> Event:
        """Turn down an `offer`."""
        event = self._pending(offer)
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
        """Object to an artifact. The director rules on it, as on any critic's flag.

        Args:
            artifact: Its name, such as `script`.
            reason: What is wrong.
            part: The id of the part at fault, such as `beat-2`.
            severity: `note` needs no change, `revise` does, and `block` stops the gate closing.
            suggested: Your fix.
        """
        commit = _pick("artifact", artifact, self._film.artifacts)
        if part is not None:
            _pick("part", part, {it.id: it for it in commit.payload.parts})
        payload = {"severity": severity, "reason": _said(reason, "A reason"), "part": part}
        return self._act("flag.raised", commit, payload | {"suggested": suggested})

    def withdraw_flag(self, flag: str) -> Event:
        """Close an open `flag`, whoever raised it."""
        event = self._open(flag, self._film.flags, "flag", "That flag is already closed.")
        return self._act("flag.resolved", event, {"flag": event.id, "how": "withdrawn"})

    def edit(
        self, artifact: str, parts: Mapping[str, Mapping[str, Any] | None], summary: str = ""
    ) -> Event:
        """Commit your own version of an artifact.

        Args:
            artifact: Its name, such as `cut`.
            parts: For each part's id, the fields to change, or None to drop the part.
            summary: One line on what you changed.
        """
        commit = self._film.artifacts.get(artifact)
        spec = _pick("artifact", artifact, self._state.crew.artifacts)
        after = {part.id: part.plain() for part in commit.payload.parts} if commit else {}
        is_mapping = isinstance(parts, Mapping) and parts
        if not is_mapping or not all(isinstance(it, Mapping | None) for it in parts.values()):
            raise FilmlogError("Give each part's id and its fields, as {'shot-2': {'seconds': 3}}.")
        for id, fields in parts.items():
            if fields is None:
                _pick("part", id, after)
                del after[id]
                continue
            if not spec.copies:  # A copy has whatever fields its source has.
                for name in fields:
                    _pick("field", name, spec.fields)
            after[id] = after.get(id, {}) | dict(fields) | {"id": id}
        payload = {
            "summary": summary or f"You edited {', '.join(map(str, parts))}.",
            "parts": list(after.values()),
        }
        return self._append(Draft("artifact.committed", USER, None, payload, artifact))

    def change_lock(self, name: str, value: str) -> Event:
        """Give the lock `name` a new `value`. Every artifact that is made to it is revised."""
        held, value = self._film.locks.get(name), _said(value, "A lock's value")
        if choices := _pick("lock", name, self._state.crew.locks).one_of:
            _pick(f"{name} called", value, dict.fromkeys(map(str, choices)))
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
            accepted = {it.accepted.id: it.accepted for it in items.values() if it.accepted}
            event = self._open(take, accepted, "take", "That take is no longer the accepted one.")
        payload = {"asset": event.id, "reason": _said(reason, "A reason")}
        return self._act("asset.rejected", event, payload)

    def skip_item(self, item: str, reason: str = "You skipped it.") -> Event:
        """Leave an `item` of the render sheet unrendered, for a `reason`."""
        found = _pick("item", item, self._film.items)
        if found.status == "skipped":
            raise FilmlogError(f"{item} is skipped already.")
        if found.status != "pending":
            raise FilmlogError(f"{item} is {found.status}. To skip it, first reject its take.")
        failed = (e for e in self._film.failures.values() if e.payload.item == item)
        return self._act(
            "asset.skipped", next(failed, found.written), {"item": item, "reason": reason}
        )

    def waive(self, parts: str | Iterable[str], reason: str = "You waived it.") -> Event:
        """Let the open gate close without `parts`, which are among its needs, for a `reason`."""
        needs, names = (
            self._gate.opened.payload.needs,
            [parts] if isinstance(parts, str) else [*parts],
        )
        for name in names:
            _pick("need", name, dict.fromkeys(needs))
        return self._act("parts.waived", None, {"parts": names, "reason": reason})

    def close_gate(self) -> Event:
        """Close the open gate as it stands. Any call that has failed is skipped."""
        _ = self._gate  # Raises if none is open.
        for failure in list(self._film.failures):
            self.skip(failure)
        return self._act("gate.closed", None, {"reason": "you"})

    def skip(self, failure: str) -> Event:
        """Go on without what the call of a `failure` would have given."""
        event = self._failure(failure)
        if event.payload.item is not None:
            payload = {"item": event.payload.item, "reason": "Its render failed."}
            return self._act("asset.skipped", event, payload)
        return self._act("note.recorded", event, {"kind": "skip", "text": "Go on without it."})

    @property
    def _state(self) -> CouncilState:
        return self._tracker.catch_up(self.log).state

    @property
    def _film(self) -> State:
        with self.log.lock:  # A run in another thread may be changing the state.
            return self._state.film.copy()

    @property
    def _gate(self) -> Gate:
        gate = self._film.gate
        if not gate or gate.closed:
            raise FilmlogError("No gate is open. Run the council until one is.")
        return gate

    def _unreviewed(self, id: str) -> ev.GuessTaken:
        return self._open(id, self._film.guesses, "guess", "That guess has already been reviewed.")

    def _pending(self, id: str) -> ev.OfferMade:
        return self._open(
            id, self._film.offers, "offer", "That offer was already tried or dismissed."
        )

    def _failure(self, id: str) -> ev.ActivityFailed:
        return self._open(id, self._film.failures, "failure", "That failure has been dealt with.")

    def _open(self, id: str, among: Mapping[str, E], noun: str, if_closed: str) -> E:
        event = self.log[self.log.position(id)]
        if event.id in among:
            return among[event.id]
        if event.type == _TYPES[noun]:
            raise FilmlogError(if_closed)
        raise FilmlogError(
            f"{event.id} is no {noun}: its type is {event.type}. Give the {noun}'s id."
        )

    def _act(self, type: str, cause: Event | None, payload: dict[str, Any]) -> Event:
        if cause is None:
            return self._append(Draft(type, USER, None, payload))
        return self._append(Draft(type, USER, cause.id, payload, cause.target))

    def _append(self, draft: Draft) -> Event:
        with self.log.lock:
            return self._state.numbered(draft).append_to(self.log)


_TYPES = {
    "question": "ask.opened",
    "guess": "guess.taken",
    "offer": "offer.made",
    "flag": "flag.raised",
    "take": "asset.rendered",
    "failure": "activity.failed",
}


def answer_draft(ask: ev.AskOpened, answer: str) -> Draft:
    payload = {"ask": ask.id, "answer": _said(answer, "An answer")}
    if options := ask.payload.options:
        wanted = payload["answer"].casefold()
        fits = [option for option in options if wanted == option.key.casefold()]
        fits += [option for option in options if wanted == option.label.casefold()]
        if not fits:
            raise unknown("option", answer, [option.key for option in options])
        payload |= {"answer": fits[0].key, "label": fits[0].label}
    return Draft("ask.answered", USER, ask.id, payload, ask.target)


def _pick(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise unknown(kind, name, known)
    return known[name]


def _said(text: object, what: str) -> str:
    if text is None or not str(text).strip():
        raise FilmlogError(f"{what} can't be empty. Say it in a few words.")
    return str(text).strip()
