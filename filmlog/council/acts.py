"""Everything that you can do to a film. Each act is one event, and the council reacts to it."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from filmlog.council.cast import Cast
from filmlog.council.minutes import Minutes
from filmlog.council.replies import numbered
from filmlog.council.steps import Draft
from filmlog.errors import FilmlogError, unknown
from filmlog.log import USER, Event, Log
from filmlog.players.rehearsal import Rehearsal, check_brief
from filmlog.projections.state import Gate, State

E = TypeVar("E", bound=Event)
T = TypeVar("T")


class Acts:
    log: Log
    _cast: Cast
    _minutes: Minutes

    def answer(self, ask: str, answer: str) -> Event:
        """Answer an open ask: with an option's key, or in your own words if it has no options."""
        event = self._open("open ask", ask, self._state.asks)
        payload = {"ask": event.id, "answer": _said(answer, "An answer")}
        if options := event.payload.options:
            wanted = payload["answer"].casefold()
            fits = [o for o in options if wanted == o.key.casefold()]
            fits += [o for o in options if wanted == o.label.casefold()]
            if not fits:
                raise unknown("option", answer, [option.key for option in options])
            payload |= {"answer": fits[0].key, "label": fits[0].label}
        return self._act("ask.answered", event, payload)

    def keep_guess(self, guess: str) -> Event:
        event = self._open("unreviewed guess", guess, self._state.guesses)
        return self._act("guess.reviewed", event, {"guess": event.id, "verdict": "keep"})

    def change_guess(self, guess: str, answer: str) -> Event:
        """Its department revises the work that rested on the guess."""
        event = self._open("unreviewed guess", guess, self._state.guesses)
        payload = {"guess": event.id, "verdict": "change", "answer": _said(answer, "An answer")}
        return self._act("guess.reviewed", event, payload)

    def try_offer(self, offer: str) -> Event:
        """The owner of the artifact revises it with the idea."""
        event = self._open("pending offer", offer, self._state.offers)
        return self._act("offer.tried", event, {"offer": event.id})

    def dismiss_offer(self, offer: str) -> Event:
        event = self._open("pending offer", offer, self._state.offers)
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
        """The director rules on it as on any critic's."""
        commit = _pick("artifact", artifact, self._state.artifacts)
        if part is not None:
            _pick("part", part, {p.id: p for p in commit.payload.parts})
        payload = {"severity": severity, "reason": _said(reason, "A reason"), "part": part}
        return self._act("flag.raised", commit, payload | {"suggested": suggested})

    def withdraw_flag(self, flag: str) -> Event:
        event = self._open("open flag", flag, self._state.flags)
        return self._act("flag.resolved", event, {"flag": event.id, "how": "withdrawn"})

    def edit(
        self, artifact: str, parts: Mapping[str, Mapping[str, Any] | None], summary: str = ""
    ) -> Event:
        """Commit your own version. Give each part's id the fields to change, or None to drop it."""
        commit = self._state.artifacts.get(artifact)
        spec = _pick("artifact", artifact, self._minutes.crew.artifacts)
        after = {part.id: part.plain() for part in commit.payload.parts} if commit else {}
        shaped = isinstance(parts, Mapping) and parts
        if not shaped or not all(isinstance(f, Mapping | None) for f in parts.values()):
            raise FilmlogError("Give each part's id and its fields, as {'shot-2': {'seconds': 3}}.")
        for id, fields in parts.items():
            if fields is None:
                _pick("part", id, after)
                del after[id]
                continue
            for name in () if spec.copies else fields:
                _pick("field", name, spec.fields)
            after[id] = after.get(id, {}) | dict(fields) | {"id": id}
        payload = {
            "summary": summary or f"You edited {', '.join(map(str, parts))}.",
            "parts": list(after.values()),
        }
        return self._act("artifact.committed", None, payload, artifact)

    def change_lock(self, name: str, value: str) -> Event:
        """Every artifact that is made to this lock goes stale."""
        state, value = self._state, _said(value, "A lock's value")
        if choices := _pick("lock", name, self._minutes.crew.locks).one_of:
            _pick(f"{name} called", value, dict.fromkeys(map(str, choices)))
        if name in state.locks and state.locks[name][0].value == value:
            raise FilmlogError(f"The {name} is already {value!r}. Give another value.")
        return self._act("lock.changed", None, {name: value})

    def reject_take(self, take: str, reason: str) -> Event:
        """Turn down a take, given by its id or its item's name. The item is rendered again."""
        items = self._state.items
        if take in items:
            event = items[take].accepted
            if not event:
                raise FilmlogError(f"{take} is {items[take].status}. It has no take to reject.")
        else:
            accepted = {it.accepted.id: it.accepted for it in items.values() if it.accepted}
            event = self._open("accepted take", take, accepted)
        payload = {"asset": event.id, "reason": _said(reason, "A reason")}
        return self._act("asset.rejected", event, payload)

    def skip_item(self, item: str, reason: str = "You skipped it.") -> Event:
        state = self._state
        found = _pick("item", item, state.items)
        if found.status != "pending":
            raise FilmlogError(f"{item} is {found.status}. To skip it, first reject its take.")
        failed = (e for e in state.failures.values() if e.payload.item == item)
        cause = next(failed, found.written)
        return self._act("asset.skipped", cause, {"item": item, "reason": reason})

    def waive(self, parts: str | Iterable[str], reason: str = "You waived it.") -> Event:
        """Let the open gate close without these of its needs."""
        gate, names = self._gate, [parts] if isinstance(parts, str) else list(parts)
        for name in names:
            _pick("need", name, dict.fromkeys(gate.opened.payload.needs))
        return self._act("parts.waived", None, {"parts": names, "reason": reason})

    def close_gate(self) -> Event:
        """Close the open gate as it stands. A call that has failed is skipped."""
        _ = self._gate
        for failure in list(self._state.failures):
            self.skip(failure)
        return self._act("gate.closed", None, {"reason": "you"})

    def retry(self, failure: str, model: Any = None, base_url: str | None = None) -> Event:
        """Try a failed call again; with `model`, on that model, for this call only."""
        event = self._open("open failure", failure, self._state.failures)
        payload = {"kind": "retry", "text": "Try again."}
        if model is not None:
            renders = event.payload.kind == "render"
            name = self._cast.add_renderer(model) if renders else self._cast.add(model, base_url)
            payload |= {"text": f"Try again on {name}.", "model": name}
            if name == Rehearsal.name and (opening := self._state.brief):
                check_brief(opening.payload.brief or "")
        return self._act("note.recorded", event, payload)

    def skip(self, failure: str) -> Event:
        """Go on without what a failed call would have given."""
        event = self._open("open failure", failure, self._state.failures)
        if event.payload.item is not None:
            payload = {"item": event.payload.item, "reason": "Its render failed."}
            return self._act("asset.skipped", event, payload)
        return self._act("note.recorded", event, {"kind": "skip", "text": "Go on without it."})

    @property
    def _state(self) -> State:
        return self._minutes.catch_up(self.log).state

    @property
    def _gate(self) -> Gate:
        gate = self._state.gate
        if not gate or gate.closed:
            raise FilmlogError("No gate is open. Run the council until one is.")
        return gate

    def _open(self, kind: str, id: str, among: Mapping[str, E]) -> E:
        event = self.log[self.log.position(id)]
        if event.id not in among:
            hint = f"These are: {', '.join(among)}." if among else "There is none now."
            raise FilmlogError(f"{event.id} ({event.type}) is no {kind}. {hint}")
        return among[event.id]

    def _act(
        self, type: str, cause: Event | None, payload: dict[str, Any], target: str | None = None
    ) -> Event:
        draft = Draft(
            type, USER, cause.id if cause else None, payload, cause.target if cause else target
        )
        with self.log.history.lock:
            return numbered(self._minutes.catch_up(self.log), draft).append_to(self.log)


def _pick(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise unknown(kind, name, known)
    return known[name]


def _said(text: object, what: str) -> str:
    if text is None or not str(text).strip():
        raise FilmlogError(f"{what} can't be empty. Say it in a few words.")
    return str(text).strip()
