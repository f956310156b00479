"""Finding a reply in another log, so that the same request needn't be paid for again."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable

from filmlog.log import Event, Log, events as ev
from filmlog.players.player import Outcome
from filmlog.projections.causes import first_attempt
from filmlog.projections.index import latest
from filmlog.projections.timeline import Timeline


def _request(wake: ev.DeptWoke) -> Hashable:
    """What makes two calls the same: their sampling settings and their bundles."""
    sampling = json.dumps(wake.payload.sampling, sort_keys=True)
    return sampling, tuple((part.name, part.text) for part in wake.payload.bundle)


class _WakesByRequest(Timeline):
    def apply(self, event: Event) -> None:
        if isinstance(event, ev.DeptWoke):
            self.remember(_request(event), event)


def _calls(log: Log, request: Hashable) -> list[list[ev.DeptWoke]]:
    """Each call in the log that made this request, as the wakes of its attempts."""
    calls = defaultdict(list)
    for wake in _WakesByRequest.of(log).window(len(log), request, len(log)).items:
        calls[first_attempt(log, wake).id].append(wake)
    return list(calls.values())


def _reply_to(attempts: list[ev.DeptWoke], log: Log) -> ev.ActivityCompleted | None:
    """The model's reply. A reply that the user put in its place is never reused."""
    for event in latest(log, ("caused_by", attempts[-1].id)).items:
        if isinstance(event, ev.ActivityCompleted) and event.payload.reply is not None:
            return None if event.payload.intervened else event
    return None


def reused_outcome(wake: ev.DeptWoke, log: Log, sources: Iterable[Log]) -> Outcome | None:
    """The same model's reply to the same request in another log, if there is one.

    If a request is made twice, the first gets the first reply and the second gets the second.
    """
    request = _request(wake)
    for source in sources:
        nth = next(i for i, attempts in enumerate(_calls(log, request)) if wake in attempts)
        theirs = _calls(source, request)
        reply = _reply_to(theirs[nth], source) if nth < len(theirs) else None
        if reply and reply.actor.model == wake.actor.model:
            picture = next(iter(source.assets.named_by([reply]).values()), None)
            if picture is not None or reply.payload.kind != "render":
                return _as_outcome(reply, picture)
    return None


def _as_outcome(reply: ev.ActivityCompleted, picture: bytes | None) -> Outcome:
    first_cost = reply.cost or reply.payload.reused
    return Outcome(
        reply.payload.reply,
        picture=picture,
        text=reply.payload.text,
        mended=tuple(reply.payload.mended or ()),
        dropped=tuple(reply.payload.dropped or ()),
        reused=first_cost.plain() if first_cost else None,
    )
