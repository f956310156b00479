"""An agent's calls as requests and replies, in a form that two runs can be matched by.

The ids that a provider makes up, the attempts that failed and the order of the calls don't count.
"""

import json
from collections.abc import Hashable
from typing import Any, NamedTuple

from filmlog.log import Event, Log, events as ev
from filmlog.projections.results import result_of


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
    match reply:
        case {"text": str(text), "tool_calls": [*calls]} if all(
            isinstance(it, dict) for it in calls
        ):
            lines = (f"{it.get('name')}({gist(it.get('arguments'))})" for it in calls)
            return "\n".join(filter(None, (text, *lines)))
    return reply if isinstance(reply, str) else _json(reply)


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


def story(log: Log) -> list[tuple[Event, Hashable]]:
    """Each request, each reply and the result, with what an equal one in another run would say."""
    told: list[tuple[Event, Hashable]] = []
    for it in exchanges(log):
        told.append((it.wake, it.request))
        if it.outcome:
            told.append((it.outcome, (it.request, it.reply)))
    if result := result_of(log):
        told.append((log[-1], _json([result.returned, result.raised, result.exit_status])))
    return told


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
