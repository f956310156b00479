"""Choosing recorded calls, and turning each into a question that can be asked alone."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from filmlog.calls.questions import Question, question
from filmlog.calls.reuse import outcome_of
from filmlog.errors import FilmlogError, unknown
from filmlog.log import Log, events as ev
from filmlog.players.keys import BLANK
from filmlog.players.player import is_chat
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.causes import first_attempt, wake_of
from filmlog.studies.files import Runs, is_table, logs_in

# The roles that traces name, as they are sent.
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
}


class RecordedCall(NamedTuple):
    run: str
    log: Log
    outcome: ev.CallEnded
    wake: ev.DeptWoke | None  # A tool's call has none.

    @property
    def why_unsendable(self) -> str | None:
        """Why it can't be sent again as it was, if it can't."""
        if self.outcome.payload.kind != "model":
            return "it isn't a call to a language model"
        if not self.wake or not (parts := whole_bundle(self.log, self.wake)):
            return "no prompt was recorded"
        if BLANK in str(self.wake.payload.sampling):
            return "its settings held a key, which was never written to the log"
        has_other_parts = is_chat(self.wake) and any(it.name not in _ROLES for it in parts)
        unplain = "the prompt wasn't recorded as plain messages with roles"
        return self.wake.payload.partial or (unplain if has_other_parts else None)

    def question(self, texts: Mapping[str, str], repeat: int) -> Question:
        """The call, with new `texts` for some parts. Of parts that share a name, the last."""
        assert self.wake
        asked = self.wake.payload
        parts = [part.plain() for part in whole_bundle(self.log, self.wake)]
        by_name = {part["name"]: part for part in parts if part["name"] != "reply_schema"}
        for name, text in texts.items():
            if name not in by_name:
                raise unknown(f"part of the call {self.outcome.id} named", name, by_name)
            by_name[name]["text"] = text
        if is_chat(self.wake):
            parts = [{"name": _ROLES[part["name"]], "text": part["text"]} for part in parts]
        payload = {"task": asked.task, "bundle": parts, "locks": {}}
        payload |= {key: asked[key] for key in ("sampling", "max_tokens", "scale") if key in asked}
        actor = {"department": self.wake.actor.department, "role": self.wake.actor.role}
        return question(actor, payload, repeat)


def recorded_calls(runs: Runs, events: Any) -> list[RecordedCall]:
    """The calls behind these `events`, or else every model call. One that runs share comes once."""
    ids = None if events is None else _ids(events)
    found: dict[str, RecordedCall] = {}
    missing = dict.fromkeys(ids or ())
    for run, log in logs_in(runs):
        if ids is None:
            outcomes = list(_last_attempts(log))
        else:
            here = [id for id in ids if _is_in(log, id)]
            outcomes = [_outcome_behind(log, id) for id in here]
            missing = {id: None for id in missing if id not in here}
        for outcome in outcomes:
            found.setdefault(outcome.id, RecordedCall(run, log, outcome, _wake(log, outcome)))
    if missing:
        raise FilmlogError(
            f"None of these runs has the event {next(iter(missing))!r}. "
            "Take each `event` from fl.calls."
        )
    return list(found.values())


def _ids(events: Any) -> list[str]:
    if is_table(events) and "event" in events.columns:
        events = events["event"]
    ids = list(events) if isinstance(events, Iterable) and not isinstance(events, str) else [events]
    if not all(isinstance(id, str) and id for id in ids):
        raise FilmlogError("`events` takes the ids of calls, as fl.calls(log)['event'] has them.")
    return ids


def _is_in(log: Log, id: str) -> bool:
    """As elsewhere, the start of an id will do."""
    is_whole = len(id) == len(log[0].id) if log else True
    return log.find(id) is not None or (not is_whole and any(it.id.startswith(id) for it in log))


def _wake(log: Log, outcome: ev.CallEnded) -> ev.DeptWoke | None:
    cause = log[outcome.caused_by] if outcome.caused_by else None
    return cause if isinstance(cause, ev.DeptWoke) else None


def _last_attempts(log: Log) -> Iterator[ev.CallEnded]:
    by_call = {}
    for event in log:
        if isinstance(event, ev.CallEnded) and event.payload.kind == "model":
            wake = _wake(log, event)
            by_call[first_attempt(log, wake).id if wake else event.id] = event
    return iter(by_call.values())


def _outcome_behind(log: Log, id: str) -> ev.CallEnded:
    if isinstance(event := log[id], ev.CallEnded):
        return event
    if (wake := wake_of(log, id)) and (outcome := outcome_of(log, wake)):
        return outcome
    raise FilmlogError(f"No finished call is behind {id}. Take an `event` from fl.calls(log).")
