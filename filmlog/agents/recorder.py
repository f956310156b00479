"""What happens to each of a program's calls. It is served from a log, or allowed and recorded."""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from typing import NamedTuple, cast

from filmlog.agents.lineage import Lineage
from filmlog.agents.misses import why_missed
from filmlog.agents.protocols.base import EDITED, Body
from filmlog.agents.replies import Reply
from filmlog.agents.request import Request
from filmlog.agents.upstream import Upstream
from filmlog.calls.path import CallPath
from filmlog.calls.players.billing import doubt_about
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.player import Outcome
from filmlog.calls.recording import record
from filmlog.calls.reuse import as_outcome, wakes_with
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import InterventionNote, LookupNote
from filmlog.projections.causes import outcome_of
from filmlog.projections.index import notes

AGENT = {"department": "agent", "role": "agent"}
_PROVIDER_KEEPS = (
    "The provider keeps this conversation, and its copy lacks the reply that was edited or "
    "replayed. Have the program send the whole history in `input`, with no `{}`."
)


_Key = tuple[str | None, int | None]  # As `request_key` gives it.


class OverBudget(FilmlogError):
    pass


class Call(NamedTuple):
    """A call that must be made, and has been allowed."""

    request: Request
    wake: ev.DeptWoke
    model: Upstream


class Recorder:
    """It serves one run of a program, from one thread.

    A call is known by its request's digest and its `repeat`: the second of two equal requests is
    repeat 2. So equal requests get their replies in order, and no other order matters.
    """

    def __init__(self, path: CallPath, upstream: Upstream) -> None:
        self.path, self.log, self.upstream = path, path.log, upstream
        self.lineage = Lineage()
        self.last_reply: str | None = None
        self._repeats: defaultdict[str, set[int]] = defaultdict(set)  # Those taken, by digest.
        self._has_replayed = False
        self._changes: dict[_Key, InterventionNote] = {
            (note.digest, note.repeat): note
            for event in notes(self.log, "intervention")
            if isinstance(note := event.payload, InterventionNote)
        }

    def begin(self, request: Request) -> Reply | Call:
        """The reply to serve, or else the call to make. Raises if there can be neither."""
        repeat = next(n for n in count(1) if n not in self._repeats[request.digest])
        key = (request.digest, repeat if repeat > 1 else None)
        model = replace(self.upstream, name=request.model)
        if own := _reply_in(self.log, key):
            self.lineage.add_wake(str(own.caused_by), request.split()[0])
            begun: Reply | Call = self._served(request, own)
        elif found := self._without_a_call(request, key, model):
            event = record(self.log, self._wake(request, key), *found)
            begun = self._served(request, cast(ev.ActivityCompleted, event))
        elif self.upstream.base_url:
            begun = self._allowed(request, key, model)
        else:
            raise FilmlogError(why_missed(request, repeat, [self.log, *self.path.reuse]))
        self._repeats[request.digest].add(repeat)
        return begun

    def end(self, call: Call, outcome: Outcome, reply: Reply | None = None) -> None:
        """Record a call. If it failed, the next equal request is another attempt at it."""
        event = self.path.finish(call.wake, outcome)
        if outcome.cost and (doubt := doubt_about(outcome.cost)):
            self.path.warn_once(doubt)
        if reply and isinstance(event, ev.ActivityCompleted):
            self._note_reply(call.request, event, reply)
        else:
            self._repeats[call.request.digest].discard(call.wake.payload.repeat or 1)

    def looked_up(self, request: Request) -> Body | None:
        """The recorded answer to a request that is no call, such as a count of tokens."""
        for log in (self.log, *self.path.reuse):
            for event in notes(log, "lookup"):
                note = cast(LookupNote, event.payload)
                if note.digest == request.digest and (body := note.response):
                    if log is not self.log:
                        self.note_lookup(request, body)
                    return body
        if not self.upstream.base_url:
            raise FilmlogError(f"This request to {request.path} wasn't recorded. Give `base_url`.")
        return None

    def note_lookup(self, request: Request, body: Body) -> None:
        note = {"kind": "lookup", "text": f"Asked for {request.path}.", "digest": request.digest}
        self.log.refresh_and_append("note.recorded", actor=AGENT, payload=note | {"response": body})

    @property
    def changes_not_made(self) -> list[InterventionNote]:
        """The interventions whose requests the program never made."""
        return [note for key, note in self._changes.items() if not _reply_in(self.log, key)]

    def _without_a_call(
        self, request: Request, key: _Key, model: Upstream
    ) -> tuple[Identity, Outcome] | None:
        """The reply that an intervention gives, or one that can be reused."""
        if change := self._changes.get(key):
            if change.reply is None:
                return None
            reply = Reply.edited(request.path, change.reply, request.model, str(change.call)[-8:])
            marks = {"response": reply.sent}
            return Identity(model.name), Outcome(reply.said.plain(), intervened=True, marks=marks)
        found = {it: log for log in self.path.reuse if (it := _reply_in(log, key))}
        if not (event := self.path.first_match(list(found), model.identity)):
            return None
        return Identity.of(event), as_outcome(event)

    def _allowed(self, request: Request, key: _Key, model: Upstream) -> Call:
        if EDITED in str(request.body.get("previous_response_id")):
            raise FilmlogError(_PROVIDER_KEEPS.format("previous_response_id"))
        if request.body.get("conversation") and self._has_replayed:
            raise FilmlogError(_PROVIDER_KEEPS.format("conversation"))
        wake = self._wake(request, key)
        if self.path.start(wake, model, may_wait=False) == "refuse":
            self.path.record_refusal(wake, model)
            raise OverBudget(self.path.refusal(model))
        return Call(request, wake, model)

    def _wake(self, request: Request, key: _Key) -> ev.DeptWoke:
        """The wake for this attempt. One that was left unanswered is taken up."""
        parts, fields = request.split()
        cause: Event | None
        if attempts := wakes_with(self.log, key):
            wake = attempts[-1]
            if cause := outcome_of(self.log, wake):
                wake = self._append(request, wake.payload.plain(), cause.id)
        else:
            payload = {
                "task": f"call {request.model}",
                **self.lineage.continued(parts),
                "locks": {},
                "request": {"path": request.path, "fields": fields},
                "digest": request.digest,
                "repeat": key[1],
                "intervened": key in self._changes or None,
            }
            payload = {name: value for name, value in payload.items() if value is not None}
            wake = self._append(request, payload, self.lineage.quoted_in(request.messages))
        self.lineage.add_wake(wake.id, parts)
        return wake

    def _append(self, request: Request, payload: Body, cause: str | None) -> ev.DeptWoke:
        actor = AGENT | {"model": request.model}
        wake = self.log.refresh_and_append(
            "dept.woke", actor=actor, payload=payload, caused_by=cause
        )
        return cast(ev.DeptWoke, wake)

    def _served(self, request: Request, event: ev.ActivityCompleted) -> Reply:
        reply = Reply.of(request.path, event)
        self._has_replayed = True
        self._note_reply(request, event, reply)
        return reply

    def _note_reply(self, request: Request, event: ev.ActivityCompleted, reply: Reply) -> None:
        self.lineage.add_reply(event.id, reply.said, request)
        self.last_reply = event.id


def _reply_in(log: Log, key: _Key) -> ev.ActivityCompleted | None:
    outcomes = (outcome_of(log, wake) for wake in wakes_with(log, key))
    return next((it for it in outcomes if isinstance(it, ev.ActivityCompleted)), None)
