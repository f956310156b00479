"""Choosing recorded calls, and turning each into a question that can be asked alone."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from filmlog.agents.protocols import PROTOCOLS, api_of
from filmlog.calls.players.keys import BLANK
from filmlog.calls.players.player import is_chat
from filmlog.calls.questions import Question, question
from filmlog.errors import FilmlogError, pick
from filmlog.log import Log, events as ev
from filmlog.log.parsing import as_line
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.causes import first_attempt, outcome_of, wake_of
from filmlog.studies.tables.files import Runs, is_table, logs_in

# The roles that traces name, as they are sent.
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
}
# The settings of an agent's request that any model takes, with pydantic-ai's names for them.
_SAMPLING = {
    **{name: name for name in ("temperature", "top_p", "seed")},
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "max_tokens"),
}


class RecordedCall(NamedTuple):
    run: str
    log: Log
    outcome: ev.CallEnded
    wake: ev.DeptWoke | None  # A tool's call has none.

    def why_unsendable(self, paths: Container[str]) -> str | None:
        """Why it can't be sent as it was, if it can't. `paths` are the APIs that the model has."""
        if self.outcome.payload.kind != "model" or self._path not in (None, *PROTOCOLS):
            return "it isn't a call to a language model"
        if not self.wake or not (parts := whole_bundle(self.log, self.wake)):
            return "no prompt was recorded"
        if BLANK in str(self._settings):
            return "its settings held a key, which was never written to the log"
        if self._settings.keys() & {"previous_response_id", "conversation"}:
            return "only its provider holds the conversation that it continues"
        if self._path and self._path in paths:
            return None
        is_plain = all(part.name in _ROLES and not part.get("json") for part in parts)
        if self._path and not (is_plain and self._settings.keys() <= _SAMPLING.keys()):
            return f"it is more than plain messages, and this model has no /{self._path}"
        if is_chat(self.wake) and not is_plain:
            return self.wake.payload.partial or "it wasn't recorded as plain messages with roles"
        return self.wake.payload.partial

    def question(self, texts: Mapping[str, str], repeat: int, paths: Container[str]) -> Question:
        """The call, with new `texts` for some parts."""
        assert self.wake
        asked, parts = self.wake.payload, self._parts(texts)
        payload = {"task": asked.task, "bundle": parts, "locks": {}}
        if self._path and self._path in paths:
            payload["request"] = {"path": self._path, "fields": self._settings}
            payload["digest"] = sha256(as_line([payload["request"], parts])).hexdigest()[:32]
        elif is_chat(self.wake):
            payload["bundle"] = [
                {"name": _ROLES[part["name"]], "text": part["text"]} for part in parts
            ]
            payload["sampling"] = {_SAMPLING[name]: value for name, value in self._settings.items()}
        else:
            kept = ("sampling", "max_tokens", "scale")
            payload |= {key: asked[key] for key in kept if key in asked}
        actor = {"department": self.wake.actor.department, "role": self.wake.actor.role}
        return question(actor, payload, repeat)

    @property
    def _path(self) -> str | None:
        """The API that an agent called."""
        path = (self.wake.payload.request or {}).get("path") if self.wake else None
        return path and (api_of(path) or path)

    @property
    def _settings(self) -> dict[str, Any]:
        assert self.wake
        if not (request := self.wake.payload.request):
            return {} if is_chat(self.wake) else self.wake.payload.sampling or {}
        return {name: value for name, value in request["fields"].items() if name != "model"}

    def _parts(self, texts: Mapping[str, str]) -> list[dict[str, Any]]:
        """The whole bundle, with the new texts. Of parts that share a name, the last gets one."""
        assert self.wake
        parts = [part.plain() for part in whole_bundle(self.log, self.wake)]
        by_name = {part["name"]: part for part in parts if part["name"] != "reply_schema"}
        for name, text in texts.items():
            part = pick(f"part of the call {self.outcome.id} named", name, by_name)
            part["text"] = text
            if part.get("json") and name in _ROLES and not _is_json(text):
                del part["json"]  # The message is now only this text.
            elif part.get("json") and not _is_json(text):
                raise FilmlogError(f"The part {name!r} is JSON. Start from it in fl.bundle.")
        return parts


def _is_json(text: str) -> bool:
    with suppress(ValueError):
        return isinstance(json.loads(text), dict | list)
    return False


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
    return log.find(id) is not None or (
        not is_whole and any(event.id.startswith(id) for event in log)
    )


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
