"""An agent's calls as requests and replies, in a form that two runs can be matched by.

The ids that a provider makes up, the attempts that failed and the order of the calls don't count.
"""

import json
from collections import Counter
from collections.abc import Hashable
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

from filmlog.log import Event, Log, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.results import result_of

Line = tuple[str, str]  # A message's role or a setting's name, and its text.

_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")


class Exchange(NamedTuple):
    wake: ev.DeptWoke
    outcome: ev.CallEnded | None = None

    @property
    def request(self) -> Hashable:
        return self.wake.payload.digest, self.wake.payload.repeat or 1

    @property
    def reply(self) -> str:
        if isinstance(self.outcome, ev.ActivityCompleted):
            return gist(self.outcome.payload.reply)
        return "(It failed.)" if self.outcome else "(No reply yet.)"


def gist(reply: Any) -> str:
    """A reply's text, and a line for each tool that it calls."""
    if lines := tool_calls(reply):
        return "\n".join(filter(None, (gist(reply.get("text") or ""), *lines)))
    return reply if isinstance(reply, str) else _json(reply)


def tool_calls(reply: Any) -> list[str]:
    """Each tool that a reply calls, as `name(arguments)`."""
    match reply:
        case {"tool_calls": [*calls]} if all(isinstance(call, dict) for call in calls):
            return [f"{call.get('name')}({gist(call.get('arguments'))})" for call in calls]
    return []


def exchanges(log: Log) -> list[Exchange]:
    """The last attempt at each request, in the order that they were first made."""
    found: dict[Hashable, Exchange] = {}
    for event in log:
        wake = (
            log[event.caused_by] if isinstance(event, ev.CallEnded) and event.caused_by else event
        )
        if isinstance(wake, ev.DeptWoke) and wake.payload.digest:
            exchange = Exchange(wake, event if isinstance(event, ev.CallEnded) else None)
            found[exchange.request] = exchange
    return list(found.values())


def request_lines(log: Log, wake: ev.DeptWoke) -> list[Line]:
    """A request's settings and then its messages, without the ids that a provider makes up."""
    fields = (wake.payload.request or {}).get("fields")
    settings = fields.items() if isinstance(fields, dict) else ()
    lines = [(str(name), _json(value)) for name, value in settings]
    return lines + [(part.name, _without_ids(part)) for part in whole_bundle(log, wake)]


def lines_that_differ(requests: list[list[Line] | None]) -> list[list[Line]]:
    """For each request, the lines that another lacks. With no such lines, its last message."""
    in_all = reduce(and_, (Counter(lines) for lines in requests if lines is not None))
    found = []
    for lines in requests:
        unmatched, own = in_all.copy(), []
        for line in lines or ():
            unmatched[line] -= 1
            if unmatched[line] < 0:
                own.append(line)
        found.append(own)
    return found if any(found) else [(lines or [])[-1:] for lines in requests]


def _without_ids(part: BundlePart) -> str:
    if not part.get("json") or part.name == "tools":
        return part.text
    try:
        message = json.loads(part.text, object_hook=_less_ids)
    except (ValueError, RecursionError):
        return part.text
    match message:
        case {"role": _, "content": str(text), **others} if not others:
            return text
    return json.dumps(message, ensure_ascii=False)


def _less_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """A provider's id stands beside a `type` or a `role`. Any other is the program's own data."""
    is_providers = "type" in fields or "role" in fields
    return {key: value for key, value in fields.items() if not (is_providers and key in _IDS)}


def story(log: Log) -> list[tuple[Event, Hashable]]:
    """Each request, each reply and the result, with what an equal one in another run would say."""
    told: list[tuple[Event, Hashable]] = []
    for call in exchanges(log):
        told.append((call.wake, call.request))
        if call.outcome:
            told.append((call.outcome, (call.request, call.reply)))
    if result := result_of(log):
        told.append((log[-1], _json([result.returned, result.raised, result.exit_status])))
    return told


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
