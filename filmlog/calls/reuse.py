"""Finding the recorded reply to a call, so that the same call needn't be paid for again."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from filmlog.calls.players.player import Outcome
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev
from filmlog.log.payloads import Wake
from filmlog.projections.causes import first_attempt, outcome_of, wake_of
from filmlog.projections.timeline import Timeline

# These keys are as true of a reply that is reused.
_MARKS = ("fallback", "max_tokens", "prompt_cut")


def checked_logs(reuse: Any) -> list[Log]:
    """The `reuse` argument, as a list."""
    is_list = isinstance(reuse, Iterable) and not isinstance(reuse, Log)
    logs = list(reuse) if is_list else [reuse]
    if not all(isinstance(log, Log) for log in logs):
        raise FilmlogError("`reuse` and `follow` take logs. Open a file with fl.load(path).")
    return logs


def first_wake(log: Log, id: str) -> ev.DeptWoke:
    """The first attempt of the call that an event is part of, or came from."""
    if not (wake := wake_of(log, id)):
        raise FilmlogError(f"No call is behind {id}. Take an `event` from fl.calls(log).")
    return first_attempt(log, wake)


def request_key(wake: Wake) -> Hashable:
    """What makes two requests the same. The calls are the same if their `Identity` is too."""
    if wake.digest:
        return wake.digest, wake.repeat
    sampling = json.dumps(wake.sampling, sort_keys=True)
    return sampling, wake.repeat, tuple((part.name, part.text) for part in wake.bundle)


class _WakesByRequest(Timeline):
    def apply(self, event: Event) -> None:
        if isinstance(event, ev.DeptWoke):
            self.remember(request_key(event.payload), event)


def wakes_with(log: Log, request: Hashable) -> list[ev.DeptWoke]:
    """Every attempt in the log at this request."""
    return _WakesByRequest.of(log).window(len(log), request, len(log)).items


def _calls(log: Log, request: Hashable) -> list[list[ev.DeptWoke]]:
    """Each call in the log that made this request, as the wakes of its attempts."""
    calls = defaultdict(list)
    for wake in wakes_with(log, request):
        calls[first_attempt(log, wake).id].append(wake)
    return list(calls.values())


def counterpart(wake: ev.DeptWoke, log: Log, source: Log) -> ev.ActivityCompleted | None:
    """The reply in `source` to the same request as this wake of `log`.

    If a request is made twice, the first gets the first reply and the second gets the second.
    """
    request = request_key(wake.payload)
    nth = next(i for i, attempts in enumerate(_calls(log, request)) if wake in attempts)
    theirs = _calls(source, request)
    reply = outcome_of(source, theirs[nth][-1]) if nth < len(theirs) else None
    return reply if isinstance(reply, ev.ActivityCompleted) else None


def reusable(reply: ev.ActivityCompleted, source: Log) -> Outcome | None:
    """A film's reply, to record again. None if it is the user's own, or its picture is lost."""
    picture = next(iter(source.assets.named_by([reply]).values()), None)
    is_lost = reply.payload.kind == "render" and picture is None
    if is_lost or reply.payload.reply is None or reply.payload.intervened:
        return None
    return as_outcome(reply, picture)


def as_outcome(reply: ev.ActivityCompleted, picture: bytes | None = None) -> Outcome:
    first_cost = reply.cost or reply.payload.reused
    return Outcome(
        reply.payload.reply,
        picture=picture,
        text=reply.payload.text,
        mended=tuple(reply.payload.mended or ()),
        dropped=tuple(reply.payload.dropped or ()),
        marks={key: reply.payload[key] for key in _MARKS if key in reply.payload},
        intervened=bool(reply.payload.intervened),
        reused=first_cost.plain() if first_cost else None,
    )
