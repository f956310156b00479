"""What a study would pay, worked out from recorded calls with no model asked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.council.council import Council
from filmlog.errors import FilmlogError
from filmlog.log import Log, events as ev
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.spend import Spend, first_cost
from filmlog.studies.running.runnable import Subject, player_for
from filmlog.studies.running.runner import Permit, Work

_QUOTABLE = 12  # A shorter text, such as an id, is in many requests by chance.


class _Call(NamedTuple):
    wake: ev.DeptWoke
    reply: ev.ActivityCompleted

    def at_prices_of(self, subject: Subject) -> Spend:
        """Its tokens, priced for whoever would make it now; failing that, as it was priced."""
        cost = first_cost(self.reply)
        usd = cost.usd
        if self.reply.payload.kind == "model" and (player := player_for(subject, self.wake)):
            usd = player.usd_for(cost.input_tokens, cost.output_tokens)
        return Spend(calls=1, priced_usd=usd or 0, unpriced=int(usd is None))


def _calls_in(log: Log) -> list[_Call]:
    """The calls that were answered and had a cost, in the order of their wakes."""
    replies = (it for it in log if isinstance(it, ev.ActivityCompleted) and first_cost(it).calls)
    causes = ((log[reply.caused_by], reply) for reply in replies if reply.caused_by)
    calls = [_Call(cause, reply) for cause, reply in causes if isinstance(cause, ev.DeptWoke)]
    return sorted(calls, key=lambda call: log.position(call.wake.id))


def redraws(subject: Subject, events: list[str]) -> list[Spend]:
    """For each call, the cost of making it again, with each later one that quotes what changes."""
    log = subject.log
    calls = _calls_in(log)
    costs = [call.at_prices_of(subject) for call in calls]
    requests = ["\n".join(part.text for part in whole_bundle(log, it.wake)) for it in calls]
    changed_by: dict[int, set[int]] = {}
    for i, call in reversed(list(enumerate(calls))):
        texts = sorted(_texts_in(call.reply.payload.plain().get("reply")), key=len)
        quotes = [text for text in texts if len(text) >= _QUOTABLE] or texts[-1:]
        later = range(i + 1, len(calls))
        readers = (j for j in later if any(quote in requests[j] for quote in quotes))
        changed_by[i] = {i}.union(*(changed_by[j] for j in readers))
    by_reply = {calls[i].reply.id: changed for i, changed in changed_by.items()}
    unknown = Spend(calls=1, unpriced=1)
    return [
        Spend.total(costs[i] for i in by_reply[event]) if event in by_reply else unknown
        for event in events
    ]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value.strip()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


class _WouldCall(Exception):
    pass


class _NoCalls(OtherRuns):
    """Every call asks the other runs before it starts, so this is where a dry run ends."""

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        raise _WouldCall


def rest_of_film(work: Work, log: Log, council: Council, like: Log) -> Spend:
    """What it would cost to finish a log in memory, if it went on as the film `like` did.

    The log is first run as far as it goes on reused replies, which cost nothing.
    """
    with suppress(FilmlogError):  # It would fail before any call.
        try:
            work(log, Permit(float("inf"), _NoCalls(), bool))
        except _WouldCall:
            done = Counter(_kind(call) for call in _calls_in(log))
            to_make = []
            for call in _within(council, _calls_in(like)):
                done[_kind(call)] -= 1
                if done[_kind(call)] < 0:
                    to_make.append(call.at_prices_of(council))
            return Spend.total(to_make) if to_make else Spend(calls=1, unpriced=1)
    return Spend()


def _kind(call: _Call) -> tuple[str | None, str]:
    return call.wake.gate, call.wake.actor.role


def _within(council: Council, calls: list[_Call]) -> Iterable[_Call]:
    """Leave out the calls of gates, critics and rounds that this council wouldn't have."""
    gates = {gate.name for gate in council.crew.gates}
    critics = {name for name, it in council.crew.departments.items() if it.reviews}
    for call in calls:
        wake = call.wake
        is_argued = wake.job not in ("rule", "revise") or critics
        is_played = wake.actor.role != "critic" or wake.actor.department in critics
        is_in_time = wake.round <= council.settings.round_cap or wake.job == "record"
        if wake.gate in gates and is_argued and is_played and is_in_time:
            yield call
