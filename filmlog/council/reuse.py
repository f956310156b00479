"""Recorded replies, offered again to a council that makes the same request."""

import json
from collections import defaultdict
from collections.abc import Iterable

from filmlog.log import Event, Log, events as ev
from filmlog.projections.timeline import Timeline

Request = tuple[str, tuple[tuple[str, str], ...]]  # The sampling settings, and the bundle.


def _request(wake: ev.DeptWoke) -> Request:
    sampling = json.dumps(wake.payload.sampling, sort_keys=True)
    return sampling, tuple((part.name, part.text) for part in wake.payload.bundle)


class _Replies(Timeline):
    """A log's calls, each known by the id of its first wake."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[Request, list[str]] = defaultdict(list)  # In the order that they woke.
        self.call_of: dict[str | None, str] = {}  # For each wake, failure and retry note.
        self.replies: dict[str, ev.ActivityCompleted] = {}

    def apply(self, event: Event) -> None:
        call = self.call_of.get(event.caused_by)
        if isinstance(event, ev.DeptWoke) and not call:
            self.call_of[event.id] = event.id
            self.calls[_request(event)].append(event.id)
        elif call and isinstance(event, ev.ActivityCompleted):
            if event.payload.reply is not None and not event.payload.intervened:
                self.replies[call] = event
        elif call and (
            isinstance(event, ev.DeptWoke | ev.ActivityFailed) or ev.is_note(event, "retry")
        ):
            self.call_of[event.id] = call


def recorded_reply(
    wake: ev.DeptWoke, log: Log, sources: Iterable[Log]
) -> tuple[ev.ActivityCompleted, bytes | None] | None:
    """The same model's reply to the same request in another log, with its picture if it has one.

    If a request is made twice, the first gets the first reply and the second gets the second.
    """
    request = _request(wake)
    for source in sources:
        own, theirs = _Replies.of(log), _Replies.of(source)
        occurrence = own.calls[request].index(own.call_of[wake.id])
        for call in theirs.calls.get(request, [])[occurrence : occurrence + 1]:
            found = theirs.replies.get(call)
            if (
                found
                and found.actor.model == wake.actor.model
                and source.find(found.id) is not None
            ):
                picture = next(iter(source.assets.named_by([found]).values()), None)
                if picture is not None or found.payload.kind != "render":
                    return found, picture
    return None
