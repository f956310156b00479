"""Matching the events of two logs by what they say, since their ids and times always differ."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from filmlog.log import Event, Log, events as ev
from filmlog.projections.causes import first_attempt
from filmlog.projections.index import import_note

_HOW_IT_WAS_ASKED = {"dropped", "settings", "fallback", "max_tokens", "prompt_cut"}
# Payload keys that say how a run was set up, timed or traced, and not what happened in it.
_INCIDENTAL = {
    "gate.opened": {"settings", "crew", "round_cap", "prompts", "schedule", "filmlog"},
    "activity.completed": {"reused", "text", "mended", "intervened", *_HOW_IT_WAS_ASKED},
    "activity.failed": {"retry_after", *_HOW_IT_WAS_ASKED},
    "dept.woke": {"intervened"},
    "note.recorded": {"findings"},
}
_SOURCE_IDS = {"trace_id", "span_id", "parent_span_id", "session_id", "trajectory_id"}
_ALWAYS_INCIDENTAL = _SOURCE_IDS | {"response_id", "tool_call_id", "seconds", "address", "stands"}


def content(event: Event, names: Mapping[str, str]) -> dict[str, Any]:
    """An event's payload, with each id in it replaced by that event's entry in `names`."""
    incidental = _ALWAYS_INCIDENTAL | _INCIDENTAL.get(event.type, set())
    payload = {key: value for key, value in event.payload.plain().items() if key not in incidental}
    renamed: dict[str, Any] = _renamed(payload, names)
    return renamed


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(item, names) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return names.get(value, value) if isinstance(value, str) else value


def fingerprints(log: Log) -> dict[str, str]:
    """For each event's id, a hash of what the event says and of all that caused it."""
    # A provider makes up an id for each tool call, and messages quote it. Such ids are ignored.
    calls = (e.payload.tool_call_id for e in log.unsliced() if isinstance(e, ev.CallEnded))
    call_ids = {id for id in calls if id and len(id) > 3}
    prints: dict[str, str] = {}
    for event in log:
        if isinstance(event, ev.DeptWoke) and (first := first_attempt(log, event)) is not event:
            prints[event.id] = prints[first.id]
            continue
        who = event.actor
        cause = prints.get(event.caused_by or "")
        said = [event.type, who.department, who.role, who.model, who.skill, cause]
        text = json.dumps(
            [*said, event.target, event.against, content(event, prints)], sort_keys=True
        )
        if call_ids:
            text = re.sub(r"[\w-]+", lambda word: "" if word[0] in call_ids else word[0], text)
        prints[event.id] = sha256(text.encode()).hexdigest()
    return prints


class WakeOrder:
    """Orders events as if calls were made one at a time, whatever order their replies came in.

    A call's outcome, its retries and the events made from its reply get its first wake's rank.
    Any other event's rank is its own position. Give it a log's events in order.
    """

    def __init__(self) -> None:
        self.rank: dict[str, int] = {}
        self._passes_on_rank: set[str] = set()  # Outcomes and retry notes.

    def add(self, event: Event) -> None:
        cause = ev.shared_call(event) or event.caused_by or ""
        ends_a_call = isinstance(event, ev.CallEnded) and event.payload.kind != "tool"
        if cause in self._passes_on_rank or (ends_a_call and cause in self.rank):
            self.rank[event.id] = self.rank[cause]
        else:
            self.rank[event.id] = len(self.rank)
        if ends_a_call or ev.is_note(event, "retry"):
            self._passes_on_rank.add(event.id)


def in_wake_order(log: Log) -> list[Event]:
    """The events that aren't bookkeeping, in `WakeOrder`. An imported run keeps its own order."""
    events = [event for event in log if not ev.is_bookkeeping(event)]
    if import_note(log):
        return events
    order = WakeOrder()
    for event in log:
        order.add(event)
    return sorted(events, key=lambda event: order.rank[event.id])
