"""What happens to each of a program's calls. It is served from a log, or allowed and recorded."""

from dataclasses import dataclass, replace
from typing import Any, cast

from filmlog.agents.departments import UNNAMED, Departments
from filmlog.agents.lineage import Lineage
from filmlog.agents.misses import asked_too_often, why_missed
from filmlog.agents.protocols.base import EDITED, Body
from filmlog.agents.recordings import Attempt, CallId, Calls, Recordings, next_call
from filmlog.agents.replies import Reply, failed
from filmlog.agents.request import Canonical, Request
from filmlog.agents.setup import Setup
from filmlog.agents.short_bundles import ShortBundles
from filmlog.agents.upstream import Upstream
from filmlog.calls.path import CallPath
from filmlog.calls.players.billing import doubt_about
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.player import Outcome
from filmlog.calls.recording import record
from filmlog.errors import FilmlogError
from filmlog.log import Log, events as ev
from filmlog.log.notes import InterventionNote
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.causes import outcome_of
from filmlog.projections.ignored import Ignored
from filmlog.projections.index import latest, notes

AGENT = {"department": UNNAMED, "role": "agent"}
_PROVIDER_KEEPS = (
    "The provider keeps this conversation, and its copy lacks the reply that was edited or "
    "replayed. Have the program send the whole history in `input`, with no `{}`."
)
_REFUSED_EDIT = (
    "The provider refused a request that follows from the edited reply. It may need an id or a "
    "signature that only its own replies have. Draw the call afresh, or edit another. {}"
)
_LEFT = "The program stopped waiting for a reply. If it timed out, give its client longer."


class OverBudget(FilmlogError):
    pass


@dataclass
class Call:
    """A call that must be made."""

    request: Request
    wake: ev.DeptWoke
    model: Upstream
    is_abandoned: bool = False  # The program stopped waiting for it.

    @property
    def id(self) -> CallId:
        return CallId.of(self.wake)


class Recorder:
    """It serves one run of a program, from one thread.

    Equal requests get their recorded replies in order, and no other order matters.
    """

    def __init__(self, path: CallPath, upstream: Upstream, setup: Setup) -> None:
        self.path, self.log, self.upstream = path, path.log, upstream
        self.ignored = Ignored(setup.ignore)
        self.recordings = Recordings()
        self.lineage = Lineage()
        self.last_reply: str | None = None
        self.taken: set[CallId] = set()  # The calls that this run has had, or is waiting for.
        self.unanswered: dict[CallId, str] = {}  # Why the last attempt at a call got no answer.
        self.changes = {
            CallId(note.digest, note.repeat): note
            for event in notes(self.log, "intervention")
            if isinstance(note := event.payload, InterventionNote)
        }
        self._departments = Departments(setup.departments, self.ignored)
        self._bundles = ShortBundles()
        self._new_values: dict[str, str] = {}  # What each recorded, ignored value is in this run.
        self._under_way: set[str] = set()  # The wakes of the calls that are being made.
        self._longest_paid_for: dict[str, int] = {}  # By model: the size of that request.
        self._has_replayed = self._has_edited = False
        for log in (self.log, *path.reuse):
            self._read(log)
        self._has_old_form = any(attempt.has_old_form for attempt in self.recordings.attempts)

    def begin(self, request: Request, sent: Body, keys: set[str]) -> Reply | Call:
        """The reply to serve, or else the call to make. Raises if there can be neither."""
        asked = request.canonical(self.ignored)
        recorded = self.recordings.calls_with(asked.digest) or self._old_calls(request, sent, keys)
        id = next_call(asked, recorded, self.taken)
        attempts = recorded.get(id, [])
        own = [attempt for attempt in attempts if attempt.log is self.log]
        model = replace(self.upstream, name=request.model)
        if answer := self._first_answer(own, request, asked):
            answered = next(attempt for attempt in own if attempt.answer)
            self._bundles.add_wake(answered.wake.id, answered.request.split()[0])
            begun: Reply | Call = self._served(request, *answer)
        elif found := self._without_a_call(id, attempts, request, asked, model):
            identity, reply, outcome = found
            event = record(self.log, self._wake(id, own, request, asked), identity, outcome)
            begun = self._served(request, event, reply)
        elif self.upstream.base_url:
            self._check_the_provider_can_follow(request)
            begun = Call(request, self._wake(id, own, request, asked), model)
            self._under_way.add(begun.wake.id)
        else:
            raise FilmlogError(self._why_missed(request, recorded))
        self.taken.add(id)
        self.unanswered.pop(id, None)
        return begun

    def may_start(self, call: Call) -> bool:
        """False while the calls in flight might use up the budget. Raises once it is spent."""
        longest = self._longest_paid_for.get(call.model.name, call.request.size)
        verdict = self.path.start(call.wake, call.model, max(1, call.request.size / longest))
        if verdict == "refuse":
            self.path.record_refusal(call.wake, call.model)
            raise OverBudget(self.path.refusal(call.model))
        return verdict == "go"

    def abandon(self, call: Call) -> None:
        """The next equal request is another attempt at this call."""
        call.is_abandoned = True
        self._release(call, _LEFT)
        if call.wake.id not in self.path.run.in_flight:
            self._under_way.discard(call.wake.id)

    def end(self, call: Call, outcome: Outcome, reply: Reply | None = None) -> None:
        """Record a call. If the log can't be written, the outcome is held for the next run."""
        if call.is_abandoned and call.id in self.taken and not outcome.error:
            outcome = replace(failed(_LEFT, outcome.cost), seconds=outcome.seconds)
        elif reply and reply.is_refusal and self._has_edited and not self._was_refused_so(reply):
            outcome = replace(failed(_REFUSED_EDIT.format(outcome.error)), seconds=outcome.seconds)
        doubts = tuple(filter(None, [doubt_about(outcome.cost)]))
        self.path.run.arrived.append((call.wake, replace(outcome, warnings=doubts)))
        self.path.finish_arrivals()
        self._under_way.discard(call.wake.id)
        event = cast(ev.CallEnded, outcome_of(self.log, call.wake))
        if call.is_abandoned:
            return
        if reply and "response" in event.payload:
            self._note_reply(call.request, event, reply)
        else:
            self._release(call, event.payload["error"])

    def unused_in(self, log: Log) -> list[Attempt]:
        """The calls that a log has answers for, and that this run hasn't asked for."""
        attempts = (attempt for attempt in self.recordings.attempts if attempt.log is log)
        answered = {CallId.of(attempt.wake): attempt for attempt in attempts if attempt.answer}
        return [attempt for id, attempt in answered.items() if id not in self.taken]

    def _read(self, log: Log) -> None:
        for wake in latest(log, ("type", "dept.woke")).items:
            if wake.payload.digest and wake.payload.request:
                parts = whole_bundle(log, wake)
                request = Request.from_parts(wake, parts)
                asked = request.canonical(self.ignored)
                self.recordings.add(Attempt(log, wake, parts, asked.ignored_values), asked.digest)
                self._departments.of(request)  # So that each has the name that it had there.

    def _old_calls(self, request: Request, sent: Body, keys: set[str]) -> Calls:
        if not self._has_old_form:
            return {}
        digest = Request.read_as_before(request.path, sent, keys).canonical(self.ignored).digest
        calls = self.recordings.calls_with(digest)
        return {id: attempts for id, attempts in calls.items() if attempts[0].has_old_form}

    def _first_answer(
        self, attempts: list[Attempt], request: Request, asked: Canonical
    ) -> tuple[ev.CallEnded, Reply] | None:
        """The first answer that these got. Its reply quotes this run's ignored values."""
        for attempt in attempts:
            if event := attempt.answer:
                self._new_values |= zip(attempt.ignored_values, asked.ignored_values, strict=False)
                return event, Reply.of(request.path, event.payload).with_values(self._new_values)
        return None

    def _without_a_call(
        self, id: CallId, attempts: list[Attempt], request: Request, asked: Canonical, to: Upstream
    ) -> tuple[Identity, Reply, Outcome] | None:
        """The reply that an intervention gives, or one that can be reused."""
        if change := self.changes.get(id):
            if change.reply is None:
                return None
            self._first_answer(attempts, request, asked)  # The user's words may quote its values.
            reply = Reply.edited(request.path, change.reply, request.model, str(change.call)[-8:])
            reply = reply.with_values(self._new_values)
            return Identity(to.name), reply, replace(reply.outcome(), intervened=True)
        answers = {event: attempt for attempt in attempts if (event := attempt.answer)}
        match = self.path.first_match(list(answers), to.identity)
        if not (answer := self._first_answer([answers[match]] if match else [], request, asked)):
            return None
        event, reply = answer
        first_cost = event.payload.plain().get("reused") or (event.cost and event.cost.plain())
        marks: dict[str, Any] = {
            "reused": first_cost,
            "intervened": event.payload.get("intervened"),
        }
        return Identity.of(event), reply, replace(reply.outcome(), **marks)

    def _check_the_provider_can_follow(self, request: Request) -> None:
        if EDITED in str(request.body.get("previous_response_id")):
            raise FilmlogError(_PROVIDER_KEEPS.format("previous_response_id"))
        if request.body.get("conversation") and self._has_replayed:
            raise FilmlogError(_PROVIDER_KEEPS.format("conversation"))

    def _was_refused_so(self, refusal: Reply) -> bool:
        """Whether the program met the same refusal in a recording, and so not for an edit."""
        answers = filter(None, (attempt.answer for attempt in self.recordings.attempts))
        failures = (event for event in answers if isinstance(event, ev.ActivityFailed))
        return any(Reply.of(refusal.path, f.payload).error == refusal.error for f in failures)

    def _why_missed(self, request: Request, recorded: Calls) -> str:
        if answered := sum(any(attempt.answer for attempt in call) for call in recorded.values()):
            return asked_too_often(answered)
        if recorded:
            return "This request got no answer when it was recorded. Give `base_url`, to ask again."
        others = [attempt for attempt in self.recordings.attempts if attempt.answer]
        unused = [attempt for attempt in others if CallId.of(attempt.wake) not in self.taken]
        return why_missed(request, unused or others, self.ignored)

    def _wake(
        self, id: CallId, earlier: list[Attempt], request: Request, asked: Canonical
    ) -> ev.DeptWoke:
        """The wake for this attempt. One that an earlier run left unanswered is used again."""
        parts, rest = request.split()
        last = earlier[-1] if earlier else None
        if not last or last.ignored_values != asked.ignored_values:
            quotes = self.lineage.quoted_by(request)
            keys = {
                "task": f"call {request.model}",
                **self._bundles.continued(parts),
                "locks": {},
                "request": rest,
                **id._asdict(),
                "intervened": id in self.changes or None,
                "quotes": quotes if len(quotes) > 1 else None,
            }
            payload = {name: value for name, value in keys.items() if value is not None}
            wake = self._append(request, asked, payload, quotes[-1] if quotes else None)
        elif (failure := outcome_of(self.log, last.wake)) or last.wake.id in self._under_way:
            cause = failure.id if failure else last.wake.caused_by
            wake = self._append(request, asked, last.wake.payload.plain(), cause)
            parts = last.request.split()[0]  # As they are stored: their ids may differ.
        else:
            wake, parts = last.wake, last.request.split()[0]
        self._bundles.add_wake(wake.id, parts)
        return wake

    def _append(
        self, request: Request, asked: Canonical, payload: Body, cause: str | None
    ) -> ev.DeptWoke:
        actor = AGENT | {"department": self._departments.of(request), "model": request.model}
        event = self.log.refresh_and_append(
            "dept.woke", actor=actor, payload=payload, caused_by=cause
        )
        wake = cast(ev.DeptWoke, event)
        parts = whole_bundle(self.log, wake)
        self.recordings.add(Attempt(self.log, wake, parts, asked.ignored_values), asked.digest)
        return wake

    def _served(self, request: Request, event: ev.CallEnded, reply: Reply) -> Reply:
        self._has_replayed = True
        self._has_edited |= bool(event.payload.get("intervened"))
        self._note_reply(request, event, reply)
        return reply

    def _note_reply(self, request: Request, event: ev.CallEnded, reply: Reply) -> None:
        if reply.is_success and reply.said:
            self.lineage.add_reply(event.id, reply.said, request)
        if event.cost:
            longest = self._longest_paid_for.get(request.model, 0)
            self._longest_paid_for[request.model] = max(longest, request.size)
        self.last_reply = event.id

    def _release(self, call: Call, why: str) -> None:
        self.taken.discard(call.id)
        self.unanswered[call.id] = why
