"""An agent's calls as requests and replies, in a form that two runs can be matched by.

The ids that a provider makes up, the attempts that failed and the order of the calls don't count.
Nor do the values that a run was told to ignore, which are shown as ‹1›, ‹2› and so on.
"""

import json
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

from filmlog.log import Event, Log, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.ignored import Ignored
from filmlog.projections.index import notes
from filmlog.projections.results import result_of

Line = tuple[str, str]  # A message's role or a setting's name, and its text.

_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")


class Exchange(NamedTuple):
    wake: ev.DeptWoke
    outcome: ev.CallEnded | None
    reply: str

    @property
    def request(self) -> Hashable:
        return self.wake.payload.digest, self.wake.payload.repeat or 1


def ignored_in(logs: Iterable[Log]) -> Ignored:
    """Whatever any of these runs was told to ignore."""
    setups = (note for log in logs for note in notes(log, "agent")[-1:])
    return Ignored(dict.fromkeys(kind for note in setups for kind in ev.listed(note, "ignore")))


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


def exchanges(log: Log, ignored: Ignored) -> list[Exchange]:
    """The last attempt at each request, in the order that they were first made."""
    found: dict[Hashable, Exchange] = {}
    for event in log:
        outcome = event if isinstance(event, ev.CallEnded) else None
        wake = log[outcome.caused_by] if outcome and outcome.caused_by else event
        if isinstance(wake, ev.DeptWoke) and wake.payload.digest:
            exchange = Exchange(wake, outcome, ignored.masked(_reply(outcome))[0])
            found[exchange.request] = exchange
    return list(found.values())


def _reply(outcome: ev.CallEnded | None) -> str:
    if not isinstance(outcome, ev.ActivityCompleted):
        return "(It failed.)" if outcome else "(No reply yet.)"
    said = outcome.payload.reply  # None if filmlog couldn't read what the server sent.
    return gist(outcome.payload.get("response") if said is None else said)


def request_lines(log: Log, wake: ev.DeptWoke, ignored: Ignored) -> list[Line]:
    """A request's settings and then its messages."""
    fields = (wake.payload.request or {}).get("fields")
    settings = fields.items() if isinstance(fields, dict) else ()
    lines = [(str(name), _json(value)) for name, value in settings]
    lines += [(part.name, _without_ids(part)) for part in whole_bundle(log, wake)]
    return [(name, ignored.masked(text)[0]) for name, text in lines]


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


def story(log: Log, ignored: Ignored) -> list[tuple[Event, Hashable]]:
    """Each request, each reply and the result, with what an equal one in another run would say."""
    told: list[tuple[Event, Hashable]] = []
    for call in exchanges(log, ignored):
        told.append((call.wake, call.request))
        if call.outcome:
            told.append((call.outcome, (call.request, call.reply)))
    if result := result_of(log):
        ended_with, _ = ignored.masked([result.returned, result.raised, result.exit_status])
        told.append((log[-1], _json(ended_with)))
    return told


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
